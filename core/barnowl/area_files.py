"""The polygons and lines of GeoJSON, KML, KMZ, GPX and CSV files. The caller adds the file's name to errors."""

import json
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from pyproj import Transformer
from pyproj.exceptions import ProjError

from barnowl.errors import InputError
from barnowl.records import Floats
from barnowl.tables import read_table

MAX_FILE_BYTES = 50_000_000
_MAX_NAME_CHARACTERS = 100
_COLUMN_ALIASES = {"latitude": "lat", "longitude": "lon", "long": "lon", "lng": "lon", "segment": "name"}


@dataclass(frozen=True)
class Shape:
    """One feature. Each line and ring is (points, 2) longitude and latitude; a polygon's first ring is its outline."""

    name: str
    polygons: list[list[Floats]] = field(default_factory=list)
    lines: list[Floats] = field(default_factory=list)


def read_shapes(path: Path) -> list[Shape]:
    """But for CSV, the format is told from the contents, because phones and mail programs rename files."""
    _check_size(path.stat().st_size)
    if path.suffix.lower() in {".csv", ".tsv"}:
        return _corner_table(path)
    documents = _unzip(path) if zipfile.is_zipfile(path) else [path.read_bytes()]
    return [shape for document in documents for shape in _parse(document) if shape.polygons or shape.lines]


def _check_size(size_bytes: int) -> None:
    if size_bytes > MAX_FILE_BYTES:
        raise InputError(f"larger than the limit of {MAX_FILE_BYTES // 10**6} MB; export only the search segments")


def _corner_table(path: Path) -> list[Shape]:
    """One corner to a row. A row with no name goes on with the area above it."""
    areas: dict[str, tuple[str, list[tuple[float, float]]]] = {}
    name = ""
    for row in read_table(path, ["lat", "lon"], ["name"], _COLUMN_ALIASES):
        lat_deg, lon_deg, name = row.number("lat"), row.number("lon"), _tidy(row["name"]) or name
        if lat_deg is None or lon_deg is None:
            raise row.error("a corner needs both lat and lon, in decimal degrees")
        _, corners = areas.setdefault(unicodedata.normalize("NFKC", name).casefold(), (name, []))
        corners.append((lon_deg, lat_deg))
    return [_shape(name, [[corners]], []) for name, corners in areas.values()]


def _unzip(path: Path) -> list[bytes]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [m for m in archive.infolist() if m.filename.lower().endswith(".kml")]
            members = [m for m in members if not m.filename.startswith("__MACOSX")]
            if not members:
                raise InputError("this archive holds no KML; export the area as GeoJSON, KML, KMZ or GPX")
            _check_size(sum(member.file_size for member in members))
            return [archive.read(member) for member in members]
    except (zipfile.BadZipFile, zlib.error, RuntimeError, OSError, EOFError) as error:
        raise InputError(f"the archive cannot be read ({error}); export it again") from error


def _parse(document: bytes) -> list[Shape]:
    start = document[:1000].lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:1]
    if start == b"<":
        return _xml_shapes(document)
    if start not in {b"{", b"["}:
        raise InputError("not GeoJSON, KML, KMZ, GPX or a .csv of corners; export the area as one of those")
    try:
        root = json.loads(document)
    except UnicodeDecodeError as error:
        raise InputError("this is not UTF-8 text; save it as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid JSON ({error}); export it again") from error
    try:
        return _to_degrees(list(_features(root)), root.get("crs") if isinstance(root, dict) else None)
    except (AttributeError, KeyError, TypeError, RecursionError) as error:
        raise InputError("JSON, but not GeoJSON features or geometry; export the area as GeoJSON") from error


def _tidy(name: object) -> str:
    return " ".join(str(name).split())[:_MAX_NAME_CHARACTERS]


def _points(name: str, positions: Any) -> Floats:
    try:
        if any(isinstance(position, str) for position in positions):
            raise TypeError
        return np.array([(position[0], position[1]) for position in positions], float).reshape(-1, 2)
    except (LookupError, TypeError, ValueError, OverflowError) as error:
        fix = "write each as longitude,latitude with decimal points"
        raise InputError(f"{name or 'a shape'!r} has a point that is not two numbers; {fix}") from error


def _shape(name: str, polygons: list[Any], lines: list[Any]) -> Shape:
    return Shape(
        name,
        [[_points(name, ring) for ring in rings] for rings in polygons if rings],
        [_points(name, line) for line in lines if line],
    )


def _features(node: Any) -> Iterator[Shape]:
    if isinstance(node, list) or node["type"] == "FeatureCollection":
        for feature in node if isinstance(node, list) else node["features"]:
            yield from _features(feature)
    elif node["type"] != "Feature":
        yield geojson_shape("", node)
    elif node["geometry"]:
        properties = {key.strip().lower(): value for key, value in (node.get("properties") or {}).items()}
        names = [properties[key] for key in ("title", "name", "label") if properties.get(key) not in (None, "")]
        yield geojson_shape(_tidy(names[0]) if names else "", node["geometry"])


def geojson_shape(name: str, geometry: Mapping[str, Any]) -> Shape:
    match geometry:
        case {"type": "GeometryCollection", "geometries": [*members]}:
            parts = [geojson_shape(name, member) for member in members]
            return Shape(name, [p for part in parts for p in part.polygons], [p for part in parts for p in part.lines])
        case {"type": "Polygon", "coordinates": [*rings]}:
            return _shape(name, [rings], [])
        case {"type": "MultiPolygon", "coordinates": [*polygons]}:
            return _shape(name, polygons, [])
        case {"type": "LineString", "coordinates": [*line]}:
            return _shape(name, [], [line])
        case {"type": "MultiLineString", "coordinates": [*lines]}:
            return _shape(name, [], lines)
        case {"type": "Point" | "MultiPoint"}:
            return Shape(name)
    raise InputError(f"{name or 'a shape'!r} is no GeoJSON geometry with type and coordinates; export it as GeoJSON")


def _to_degrees(shapes: list[Shape], crs: Any) -> list[Shape]:
    """QGIS keeps a layer's own coordinate system, and names it in the member that GeoJSON had before 2016."""
    if not crs:
        return shapes
    try:
        transformer = Transformer.from_crs(crs["properties"]["name"], 4326, always_xy=True)
    except (ProjError, KeyError, TypeError) as error:
        raise InputError("its coordinate system is not known; export it in WGS84") from error
    for shape in shapes:
        for points in (*shape.lines, *(ring for rings in shape.polygons for ring in rings)):
            points[:] = np.column_stack(transformer.transform(*points.T))
    return shapes


def _xml_shapes(document: bytes) -> list[Shape]:
    try:
        root = ElementTree.fromstring(document.lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"not valid XML ({error}); export it again") from error
    placemarks = [_placemark(placemark) for placemark in root.iterfind(".//{*}Placemark")]
    return placemarks + [_gpx_path(path) for tag in ("trk", "rte") for path in root.iterfind(f"{{*}}{tag}")]


def _placemark(placemark: ElementTree.Element) -> Shape:
    name = _tidy(placemark.findtext("{*}name", ""))
    polygons = [
        _kml_points(polygon, "{*}outerBoundaryIs/") + _kml_points(polygon, "{*}innerBoundaryIs/")
        for polygon in placemark.iterfind(".//{*}Polygon")
    ]
    lines = _kml_points(placemark, ".//{*}LineString") + _kml_points(placemark, "{*}LinearRing")
    tracks = [
        [(point.text or "").split() for point in track.iterfind("{*}coord")]
        for track in placemark.iterfind(".//{*}Track")
    ]
    return _shape(name, polygons, lines + tracks)


def _kml_points(parent: ElementTree.Element, path: str) -> list[list[list[str]]]:
    # The standard forbids blanks round a comma, but Google Earth allows them, so people type them.
    texts = [re.sub(r" ?, ?", ",", " ".join((e.text or "").split())) for e in parent.iterfind(path + "/{*}coordinates")]
    # More than three numbers mean decimal commas. The empty point that stands for them is refused.
    return [[point.split(",") if point.count(",") <= 2 else [] for point in text.split()] for text in texts]


def _gpx_path(path: ElementTree.Element) -> Shape:
    runs = [segment.findall("{*}trkpt") for segment in path.iterfind("{*}trkseg")] or [path.findall("{*}rtept")]
    lines = [[(point.get("lon", ""), point.get("lat", "")) for point in run] for run in runs]
    return _shape(_tidy(path.findtext("{*}name", "")), [], lines)
