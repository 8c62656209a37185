"""Area files, as tools write them and as people save them."""

import json
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod, Transformer

from barnowl import area_files
from barnowl.areas import MAX_AREAS, Area, read_areas
from barnowl.errors import InputError

RING = [(8.0, 46.5), (8.004, 46.5), (8.004, 46.503), (8.0, 46.503), (8.0, 46.5)]
NAME = "Bärenwald"


def true_ha(ring):
    return abs(Geod(ellps="WGS84").polygon_area_perimeter(*zip(*ring, strict=True))[0]) / 10_000


def geojson(ring=RING, **members):
    feature = {"type": "Feature", "properties": {"Name": NAME}, "geometry": {"type": "Polygon", "coordinates": [ring]}}
    return json.dumps({"type": "FeatureCollection", "features": [feature], **members}, indent=1, ensure_ascii=False)


def kml(point="{},{},0", encoding="UTF-8"):
    ring = "\n".join(point.format(*corner) for corner in RING)
    return (
        f'<?xml version="1.0" encoding="{encoding}"?>\n<kml xmlns="http://www.opengis.net/kml/2.2"><Folder><Placemark>'
        f"<name>{NAME}</name><Polygon><outerBoundaryIs><LinearRing><coordinates>{ring}</coordinates></LinearRing>"
        "</outerBoundaryIs></Polygon></Placemark></Folder></kml>"
    )


def gpx(*runs):
    points = ["".join(f'<trkpt lat="{lat}" lon="{lon}"/>' for lon, lat in run) for run in runs]
    segments = "".join(f"<trkseg>{run}</trkseg>" for run in points)
    return f'<gpx xmlns="http://www.topografix.com/GPX/1/1"><trk><name>{NAME}</name>{segments}</trk></gpx>'


def in_utm():
    ring = [Transformer.from_crs(4326, 32632, always_xy=True).transform(*corner) for corner in RING]
    return geojson(ring, crs={"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32632"}})


def excel_csv():
    rows = [f"{NAME.upper() if row else NAME};{lat};{lon}".replace(".", ",") for row, (lon, lat) in enumerate(RING[:4])]
    return "\r\n".join(["Search segments;;", ";;", "Name;Latitude;LONGITUDE", *rows, ";;"])


def read(tmp_path, name, content, **options):
    (path := tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_areas(path, **options)


SAME_AREA = {
    "plain.geojson": geojson(),
    "notepad.json": geojson().replace("\n", "\r\n").encode("utf-8-sig"),
    "notepad-unicode.json": geojson().encode("utf-16"),
    "unclosed.json": geojson(RING[:-1]),
    "clockwise.json": geojson(RING[::-1]),
    "qgis-in-utm.geojson": in_utm(),
    "plain.kml": kml(),
    "notepad.kml": kml().replace("\n", "\r\n").encode("utf-8-sig"),
    "blank-line-first.kml": "\n" + kml(),
    "latin-1.kml": kml(encoding="ISO-8859-1").encode("latin-1"),
    "blanks-after-commas.kml": kml("{}, {}, 0"),
    "renamed-by-a-phone.txt": kml(),
    "walked.gpx": gpx(RING),
    "not-quite-closed.gpx": gpx(RING[:-1]),
    "fix-lost-on-the-way.gpx": gpx(RING[:2], RING[2:]),
    "excel.csv": excel_csv().encode("utf-8-sig"),
}


@pytest.mark.parametrize("name", SAME_AREA)
def test_every_way_of_saving_gives_the_same_area(tmp_path, name):
    (area,) = read(tmp_path, name, SAME_AREA[name])
    assert area.name == NAME
    assert area.area_ha == pytest.approx(true_ha(RING), rel=1e-4)
    assert area.centre == pytest.approx((46.5015, 8.002), abs=1e-4)


def test_a_kmz_is_read_without_the_copies_that_macos_adds(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.kmz", "w") as archive:
        archive.writestr("doc.kml", kml())
        archive.writestr("__MACOSX/._doc.kml", b"\0\5\26\7")
    assert [area.name for area in read_areas(tmp_path / "a.kmz")] == [NAME]


def test_a_kmz_with_any_one_byte_spoilt_is_read_or_named(tmp_path):
    path = tmp_path / "a.kmz"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("doc.kml", kml())
    whole, outcomes = path.read_bytes(), []
    for at in range(len(whole)):
        path.write_bytes(whole[:at] + b"\x7f" + whole[at + 1 :])
        try:
            outcomes.append(read_areas(path)[0].name)
        except InputError as error:
            outcomes.append(str(error).partition(": ")[0])
    assert set(outcomes) == {NAME, str(path)}


REFUSED = [
    ("a.json", "", "not GeoJSON, KML"),
    ("a.json", geojson()[:-20], "not valid JSON"),
    ("a.json", '{"fileType": "Plan"}', "not GeoJSON features"),
    ("a.json", "[" * 100_000, "not valid JSON"),
    ("a.json", geojson().encode("latin-1"), "save it as UTF-8"),
    ("a.json", geojson([(-33.9, 151.2), (-33.9, 151.21), (-33.91, 151.2)]), "swapped"),
    ("a.json", geojson([*RING[:2], (46.503, 8.004), *RING[3:]]), "km across"),
    ("a.json", geojson([(423000, 5150000), (423300, 5150000), (423000, 5150300)]), "not in degrees"),
    ("a.json", geojson([(8, 46), (8, 46.001), (8, 46.002)]), "encloses no ground"),
    ("a.json", '{"type": "Point", "coordinates": [8, 46]}', "no polygon"),
    ("a.kml", kml()[:-30], "not valid XML"),
    ("a.kml", kml().replace("8.00", "8,00").replace("46.", "46,"), "decimal points"),
    ("a.gpx", gpx(RING[:2]), "comes back to its start"),
    ("a.csv", "x,y\n1,2", "no column lat, lon"),
    ("a.csv", "lat,lon\n46.5,8\n46.6,", "line 3"),
]


@pytest.mark.parametrize(("name", "content", "cause"), REFUSED, ids=[cause for _, _, cause in REFUSED])
def test_a_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read(tmp_path, name, content)
    assert str(refusal.value).count(name) == 1


def test_swapped_coordinates_are_caught_by_a_place_known_to_be_near(tmp_path):
    swapped = geojson([corner[::-1] for corner in RING])
    with pytest.raises(InputError, match="latitude and longitude swapped"):
        read(tmp_path, "a.json", swapped, near=(46.5, 8.0))
    assert read(tmp_path, "a.json", geojson(), near=(46.5, 8.0))


def test_swapped_coordinates_that_land_in_antarctica_are_remarked_on(tmp_path):
    notes = []
    read(tmp_path, "a.json", geojson([(38.9, -77.0), (38.91, -77.0), (38.9, -77.01)]), on_note=notes.append)
    assert "swap latitude and longitude" in notes[0]


def test_sizes_past_the_limits_are_refused(tmp_path, monkeypatch):
    many = json.dumps([{"type": "Polygon", "coordinates": [RING]}] * (MAX_AREAS + 1))
    with pytest.raises(InputError, match="above the limit of 2,000"):
        read(tmp_path, "a.json", many)
    monkeypatch.setattr(area_files, "MAX_FILE_BYTES", 10_000)
    with pytest.raises(InputError, match="larger than the limit"):
        read(tmp_path, "a.json", many)
    with zipfile.ZipFile(tmp_path / "a.kmz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("doc.kml", kml() + " " * 100_000)
    with pytest.raises(InputError, match="larger than the limit"):
        read_areas(tmp_path / "a.kmz")


def test_an_outline_that_crosses_itself_keeps_both_lobes():
    bow_tie = [RING[0], RING[2], RING[1], RING[3]]
    area = Area.from_geojson("A", {"type": "Polygon", "coordinates": [bow_tie]})
    assert area.area_ha == pytest.approx(true_ha(RING) / 2, rel=1e-3)


def test_an_area_across_180_degrees_has_its_true_size():
    ring = [(179.998, -16.8), (-179.998, -16.8), (-179.998, -16.797), (179.998, -16.797)]
    assert Area.from_geojson("A", {"type": "Polygon", "coordinates": [ring]}).area_ha == pytest.approx(true_ha(ring))


@given(
    st.sampled_from(sorted(SAME_AREA)), st.integers(0, 500), st.integers(0, 8), st.text('[]{}<>",.;-e019 ', max_size=4)
)
def test_a_damaged_file_gives_areas_or_a_message(tmp_path_factory, name, at, removed, inserted):
    whole = SAME_AREA[name] if isinstance(SAME_AREA[name], bytes) else SAME_AREA[name].encode()
    at %= len(whole)
    try:
        areas = read(tmp_path_factory.getbasetemp(), name, whole[:at] + inserted.encode() + whole[at + removed :])
    except InputError:
        return
    assert all(area.area_ha > 0 for area in areas)


@pytest.mark.data
def test_the_real_area_files_open(data):
    notes = []
    found = {
        path.name: [round(area.area_ha, 1) for area in read_areas(path, on_note=notes.append)]
        for path in (data / "flight/areas").iterdir()
    }
    assert found == {
        "cerknicko-jezero.gpx": [15.1, 0.1],
        "field-netherlands.geojson": [3.6],
        "polygon-with-hole.kml": [0.3],
        "two-fields-illinois.geojson": [14.3, 24.0],
    }
    assert len(notes) == 1
    assert "left out lines" in notes[0]
