"""Elevations from GeoTIFF and SRTM files."""

import numpy as np
import pytest
import rasterio

from barnowl.errors import InputError
from barnowl.geodesy import LocalFrame
from barnowl.terrain import Terrain
from tests.core.elevation_models import write_ground, write_raster

FRAME = LocalFrame(46.5, 8.0)


def slope_m(east_m, north_m):
    return 1000 + 0.2 * east_m - 0.1 * north_m


def test_a_projected_slope_reads_true_across_its_blocks(tmp_path):
    terrain = Terrain(write_ground(tmp_path / "a.tif", FRAME, slope_m))
    points_m = np.random.default_rng(0).uniform(-700, 700, (500, 2))
    places = FRAME.all_to_degrees(points_m)
    assert terrain.elevations_m(places) == pytest.approx(slope_m(*points_m.T), abs=0.01)
    assert [terrain.elevation_m(*place) for place in places] == pytest.approx(slope_m(*points_m.T), abs=0.01)
    assert terrain.cell_m == pytest.approx(5, abs=0.01)


@pytest.mark.parametrize("profile", [{"nodata": -9999}, {}], ids=["declared", "undeclared"])
def test_voids_and_the_outside_have_no_elevation(tmp_path, profile):
    path = write_ground(tmp_path / "a.tif", FRAME, lambda east, _: np.where(east > 50, -9999, 500), cells=60, **profile)
    places = FRAME.all_to_degrees([(0, 0), (100, 0), (0, 400)])
    assert [Terrain(path).elevation_m(*place) for place in places] == [pytest.approx(500), None, None]
    assert np.isnan(Terrain(path).elevations_m(places)).tolist() == [False, True, True]


def test_feet_become_metres(tmp_path):
    path = write_ground(tmp_path / "a.tif", FRAME, lambda east, _: 0 * east + 1000, cells=20)
    with rasterio.open(path, "r+") as raster:
        raster.units = ("ft",)
    assert Terrain(path).elevation_m(46.5, 8.0) == pytest.approx(304.8)


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_what_is_no_usable_elevation_model_is_refused_with_the_cause(tmp_path):
    (tmp_path / "text.tif").write_text("elevations")
    (tmp_path / "hills.hgt").write_bytes(bytes(2 * 1201 * 1201))
    write_raster(tmp_path / "nowhere.tif", np.ones((1, 4, 4), np.float32), None, None)
    write_raster(tmp_path / "photo.tif", np.ones((3, 4, 4), np.uint8), rasterio.Affine(5, 0, 4e5, 0, -5, 5e6), 32632)
    write_ground(tmp_path / "coarse.tif", FRAME, slope_m, cell_m=250, cells=8)
    causes = {
        "text.tif": "not a readable GeoTIFF",
        "hills.hgt": "under its own name",
        "nowhere.tif": "where on Earth",
        "photo.tif": "a picture",
        "coarse.tif": "250 m wide",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            Terrain(tmp_path / name)


@pytest.mark.data
def test_the_real_terrain_files_open_or_are_refused_with_the_cause(data):
    srtm, coarse = sorted((data / "flight/terrain").iterdir())
    assert Terrain(srtm).elevation_m(-35 - 436 / 1200, 149 + 198 / 1200) == pytest.approx(585, abs=0.01)
    with pytest.raises(InputError, match="too coarse to fly on"):
        Terrain(coarse)
