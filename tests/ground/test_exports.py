"""Each format, read back by something that did not write it."""

import csv
import html
import io
import json
import re
import subprocess
import uuid
from xml.etree import ElementTree

import gpxpy
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from barnowl.areas import read_areas
from barnowl_ground.exports import FORMATS, render
from barnowl_ground.store import IncidentStore
from tests.ground import incident_parts as parts
from tests.ground.handed_over import CONFIRMED, HOSTILE, UNPLACED, small_incident

C1_LAT, C1_LON = parts.LAUNCH.to_degrees(0, 100)


@pytest.fixture
def store(tmp_path):
    with small_incident(tmp_path / "north-wood") as store:
        yield store


def saved(store, suffix):
    (path := store.folder.with_suffix(suffix)).write_bytes(render(store, suffix))
    return path


def csv_rows(store, delimiter=","):
    return list(csv.reader(io.StringIO(render(store, ".csv").decode("utf-8-sig")), delimiter=delimiter))


@pytest.mark.system
@pytest.mark.parametrize("suffix", [".geojson", ".json", ".kml", ".kmz", ".gpx", ".csv"])
def test_gdal_finds_each_thing_in_its_place(store, suffix):
    options = ["-oo", "X_POSSIBLE_NAMES=lon", "-oo", "Y_POSSIBLE_NAMES=lat"] if suffix == ".csv" else []
    command = ["ogrinfo", "-ro", "-al", "-q", *options, saved(store, suffix)]
    result = subprocess.run(command, capture_output=True, check=True, encoding="utf-8")
    assert not result.stderr
    shapes = {}
    for feature in result.stdout.split("OGRFeature")[1:]:
        name = re.search(r"^  (?:title|[Nn]ame|label) \(String\) = (.*)", feature, re.MULTILINE)
        shape = re.search(r"^  (?:POINT|POLYGON|(?:MULTI)?LINESTRING) .*", feature, re.MULTILINE)
        if name and shape:
            shapes[name[1]] = shapely.force_2d(shapely.from_wkt(shape[0]))
    assert shapes["C1" if suffix == ".csv" else "C1 confirmed"].coords[0] == pytest.approx((C1_LON, C1_LAT), abs=1e-7)
    if suffix != ".csv":
        assert {"C2 unreviewed", "C3 dismissed", "owl launch", HOSTILE, f"{HOSTILE} gap 1"} <= shapes.keys()
    if suffix not in {".csv", ".gpx"}:
        assert len(shapes[HOSTILE].interiors) == 1
        assert shapes["C1 circle"].contains(shapes["C1 confirmed"])


def test_gpxpy_reads_waypoints_and_the_timed_track(store):
    gpx = gpxpy.parse(render(store, ".gpx"))
    confirmed = next(point for point in gpx.waypoints if point.name == "C1 confirmed")
    assert (confirmed.latitude, confirmed.longitude) == pytest.approx((C1_LAT, C1_LON), abs=1e-7)
    assert HOSTILE in confirmed.description
    (track,) = (track for track in gpx.tracks if track.type == "track")
    assert (track.length_2d(), track.get_duration()) == pytest.approx((145, 29), abs=1)
    assert "no position" in gpx.description
    assert gpx.description.endswith("C4")


def test_geojson_is_as_caltopo_wants_it(store):
    features = json.loads(render(store, ".json"))["features"]
    folders = {each["id"] for each in features if each["properties"]["class"] == "Folder" and each["geometry"] is None}
    assert len({uuid.UUID(each["id"]) for each in features}) == len(features)
    for each in (each for each in features if each["id"] not in folders):
        assert each["properties"]["folderId"] in folders
        kind = each["geometry"]["type"], each["properties"]["class"]
        assert kind in {("Point", "Marker"), ("LineString", "Shape"), ("Polygon", "Shape")}
    (segment,) = (each["properties"] for each in features if each["properties"].get("kind") == "segment")
    assert segment["pod"] == pytest.approx(0.9 * 0.86 / 2, abs=0.03)


def test_ids_last_as_the_incident_goes_on(store):
    def ids():
        features = json.loads(render(store, ".json"))["features"]
        return {each["id"]: each["properties"].get("contact_id") for each in features if each["geometry"]}

    before = ids()
    store.commit([parts.contact(1, 3, 99, revision=4), parts.contact(6, 0, 20, confidence=0.99), parts.track(3)])
    store.decide("f1-2", "dismiss", "Ana", "our team")
    assert before.items() < ids().items()


@pytest.mark.parametrize("suffix", [".geojson", ".kmz"])
def test_exported_gaps_open_as_areas_to_plan(store, suffix):
    (gap,) = (area for area in read_areas(saved(store, suffix)) if area.name.endswith("gap 1"))
    assert gap.area_ha == pytest.approx(27 * 140 / 10_000, rel=0.1)


def test_the_csv_has_every_contact_once_with_those_that_have_no_position(store):
    header, *rows = csv_rows(store)
    by_id = {row[0]: dict(zip(header, row, strict=True)) for row in rows}
    assert sorted(by_id) == ["f1-1", "f1-2", "f1-3", "f1-4"]
    assert by_id[CONFIRMED]["usng"] == "18S UJ 23485 06579"
    assert (by_id[UNPLACED]["lat"], by_id[UNPLACED]["unplaced_reason"]) == ("", "no GPS fix")


@settings(max_examples=25)
@given(st.text('=+-@;,"\t\r\n\0 <>&]a\uffff', min_size=1, max_size=8).filter(str.strip))
def test_whatever_is_typed_stays_text(tmp_path_factory, text):
    with IncidentStore(tmp_path_factory.mktemp("incident")) as store:
        store.commit([parts.contact(1)])
        store.decide("f1-1", "assign", "Ana", text)
        store.decide("f1-1", "note", text, text)
        for delimiter in ",;":
            _, row = csv_rows(store, delimiter)
            assert not [cell for cell in row if cell.lstrip().startswith(tuple("=+-@")) and cell[:4] != "-77."]
        kml, gpx = (ElementTree.fromstring(render(store, suffix)) for suffix in (".kml", ".gpx"))
    shown = kml.findtext(".//{*}Placemark/{*}description").replace("<br/>", "")
    assert "<" not in shown, "viewers show a KML description as HTML"
    assert html.unescape(shown).split() == gpx.findtext("{*}wpt/{*}desc").split()


@pytest.mark.parametrize("suffix", FORMATS)
def test_an_empty_incident_exports(tmp_path, suffix):
    with IncidentStore(tmp_path / "quiet-night") as store:
        assert {".csv": b"id,label", ".kmz": b"doc.kml"}.get(suffix, b"quiet-night") in render(store, suffix)


@pytest.mark.parametrize("suffix", [".json", ".gpx", ".kml", ".html"])
def test_a_simulation_says_so(store, suffix):
    assert b"SIMULATED" not in render(store, suffix)
    store.commit([parts.contact(9, simulated=True)])
    assert b"SIMULATED" in render(store, suffix)
