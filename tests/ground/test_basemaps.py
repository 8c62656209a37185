"""Base maps from tile archives, pictures and elevations."""

import sqlite3
from contextlib import closing

import cv2
import numpy as np
import pytest
from rasterio import Affine

from barnowl.errors import InputError
from barnowl_ground import tiles
from barnowl_ground.basemaps import open_basemap
from tests.core.elevation_models import write_ground, write_raster
from tests.ground.incident_parts import jpeg
from tests.ground.swaths import ORIGIN


def rgba_at(basemap, lat_lon, zoom):
    (x, y), (column, row) = np.divmod(tiles.to_pixels(lat_lon, zoom).astype(int), 256)
    pixels = cv2.imdecode(np.frombuffer(basemap.tile(zoom, int(x), int(y)).data, np.uint8), cv2.IMREAD_UNCHANGED)
    return cv2.cvtColor(pixels, cv2.COLOR_BGRA2RGBA)[row, column].tolist()


def write_mbtiles(path, data):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("CREATE TABLE metadata AS SELECT 'attribution' name, '<a href=x>A &amp; B</a>' value")
        connection.execute("CREATE TABLE tiles (zoom_level, tile_column, tile_row, tile_data)")
        connection.execute("INSERT INTO tiles VALUES (1, 1, 1, ?)", (data,))
    return path


def test_mbtiles_rows_count_from_the_south_and_the_credit_is_plain_text(tmp_path):
    basemap = open_basemap(write_mbtiles(tmp_path / "a #1?.mbtiles", jpeg()))
    assert basemap.tile(1, 1, 0) == tiles.Tile(jpeg(), "image/jpeg")
    assert basemap.tile(1, 1, 1) is basemap.tile(1, 9, 0) is None
    assert np.ravel(basemap.bounds) == pytest.approx([0, 0, 85.0511, 180], abs=1e-3)
    assert basemap.attribution == "A & B"


def test_a_geotiff_picture_lies_where_it_belongs(tmp_path):
    bands = np.zeros((3, 100, 100), np.uint8)
    bands[0, :50, :50] = bands[2, 50:, 50:] = 255
    basemap = open_basemap(write_raster(tmp_path / "a.tif", bands, Affine(1e-5, 0, 8, 0, -1e-5, 46.501), 4326))
    assert rgba_at(basemap, (46.5008, 8.0002), 17) == [255, 0, 0, 255]
    assert rgba_at(basemap, (46.5002, 8.0008), 17) == [0, 0, 255, 255]
    assert rgba_at(basemap, (46.5008, 8.0012), 16)[3] == 0
    assert basemap.tile(17, 0, 0) is None


def test_hill_shade_is_lit_from_the_north_west(tmp_path):
    basemap = open_basemap(write_ground(tmp_path / "a.tif", ORIGIN, lambda *m: 900 - 0.5 * np.hypot(*m), cells=80))
    lit, shaded = (rgba_at(basemap, ORIGIN.to_degrees(-side_m, side_m), 16)[0] for side_m in (80, -80))
    assert lit > 220
    assert shaded < 100


def test_what_cannot_be_shown_is_refused_with_the_cause(tmp_path):
    with pytest.raises(InputError, match="vector tiles"):
        open_basemap(write_mbtiles(tmp_path / "vector.mbtiles", b"\x1f\x8b\x08"))
    causes = {
        "a.mbtiles": "not a whole MBTiles",
        "a.pmtiles": "not a whole PMTiles",
        "a.tif": "GeoTIFF",
        "a.pdf": "use",
    }
    for name, cause in causes.items():
        for content in (b"", b"something else" * 100):
            (tmp_path / name).write_bytes(content)
            with pytest.raises(InputError, match=cause):
                open_basemap(tmp_path / name)


@pytest.mark.data
def test_every_real_tile_and_terrain_file_shows_or_is_refused_with_the_cause(data):
    *pictures, vector = sorted((data / "flight/tiles").iterdir())
    with pytest.raises(InputError, match="vector tiles"):
        open_basemap(vector)
    paths = [*pictures, *(data / "flight/terrain").iterdir()]
    assert len(paths) == 4
    for basemap in map(open_basemap, paths):
        x, y = tiles.to_pixels(np.mean(basemap.bounds, axis=0), basemap.max_zoom) // 256
        tile = basemap.tile(basemap.max_zoom, int(x), int(y))
        assert np.ptp(cv2.imdecode(np.frombuffer(tile.data, np.uint8), cv2.IMREAD_GRAYSCALE)) > 0, basemap.name


@pytest.mark.data
def test_a_pmtiles_file_that_was_cut_short_is_refused(data, tmp_path):
    (tmp_path / "a.pmtiles").write_bytes((data / "flight/tiles/stamen-toner-z3.pmtiles").read_bytes()[:300_000])
    with pytest.raises(InputError, match="not a whole PMTiles"):
        open_basemap(tmp_path / "a.pmtiles")
