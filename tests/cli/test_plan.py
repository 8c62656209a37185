"""`barnowl plan`, as a user runs it."""

import json

import cv2
import pytest

from barnowl.errors import InputError
from barnowl_cli.plan import plan
from barnowl_sim.vehicle import Copter, CopterServer
from tests.core.elevation_models import write_ground
from tests.ground.swaths import ORIGIN, rectangle
from tests.ground.test_planning import hills_m


@pytest.fixture
def segments(tmp_path):
    areas = [rectangle(0, 0, 150, 400, "North wood"), rectangle(3000, 0, 3050, 80, "Quarry")]
    features = [{"type": "Feature", "properties": {"name": area.name}, "geometry": area.geojson} for area in areas]
    (path := tmp_path / "segments.json").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def test_it_writes_every_flight_and_a_preview_and_uploads_one(barnowl, segments, tmp_path):
    write_ground(tmp_path / "hills.tif", ORIGIN, hills_m, cells=200)
    options = ["--segment", "north wood", "--focal-mm", 4, "--launch", "46.5,8.0", "--terrain", "hills.tif", "--json"]
    with CopterServer(Copter((46.5, 8.0))) as server:
        result = barnowl("plan", segments, "--out", "a.plan", *options, "--upload", server.addresses[1], "--flight", 2)
    figures = json.loads(result.stdout)
    assert {"area_ha", "spacing_m", "length_m", "minutes", "expected_pod"} <= figures.keys()
    assert figures["area_ha"] == pytest.approx(6, abs=0.01)
    assert figures["files"][:2] == ["a.plan", "a-2.plan"]
    assert cv2.imread(str(tmp_path / figures["preview"])).std() > 10
    written = json.loads((tmp_path / "a-2.plan").read_text())["mission"]["items"]
    held = server.copter.navigator.mission[1:]
    assert [item.command for item in held] == [item["command"] for item in written]
    assert [item.altitude_m for item in held] == pytest.approx([item["params"][6] for item in written], abs=0.01)
    assert "read them back the same" in result.stderr


def test_it_warns_of_its_assumptions_and_of_flights_left_from_an_older_plan(segments, tmp_path, capsys):
    (tmp_path / "a-3.waypoints").touch()
    plan(segments, out=tmp_path / "a.waypoints", battery_min=600)
    warnings = capsys.readouterr().err
    assert all(words in warnings for words in ("flat ground", "LENS IS NOT SET", "a-3.waypoints and any after"))


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("a.kml", {}, "no such mission format"),
        ("a.plan", {"segment": ["Quary"]}, "did you mean 'Quarry'"),
        ("a.plan", {"launch": "8.0,46.5"}, "swapped"),
        ("a.plan", {"height_m": 119, "focal_mm": 3.2}, "too much to find a person"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(segments, tmp_path, name, options, cause):
    with pytest.raises(InputError, match=cause):
        plan(segments, out=tmp_path / name, **options)
    assert list(tmp_path.iterdir()) == [segments]
