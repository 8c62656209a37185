"""GeoJSON, with the folders and styles that CalTopo reads."""

import json
from typing import Any

from barnowl_ground.exports.features import Feature, by_folder, stable_id, unplaced_notice
from barnowl_ground.exports.handover import Handover

_FILL_OPACITY = {"circle": 0.1, "gap": 0.3}


def to_geojson(handover: Handover) -> bytes:
    folders = by_folder(handover)
    features = [_feature(feature) for members in folders.values() for feature in members]
    features += [_folder(name, name) for name in folders]
    if notice := unplaced_notice(handover.contacts):
        features.append(_folder("unplaced", notice))
    collection = {"type": "FeatureCollection", "name": handover.title, "features": features}
    return json.dumps(collection, separators=(",", ":"), allow_nan=False).encode()


def _folder(name: str, title: str) -> dict[str, Any]:
    properties = {"class": "Folder", "title": title}
    return {"type": "Feature", "id": stable_id("folder", name), "geometry": None, "properties": properties}


def _feature(feature: Feature) -> dict[str, Any]:
    parts = feature.lon_lat()
    coordinates = {"Point": parts[0][0], "LineString": parts[0], "Polygon": parts}[feature.shape]
    style: dict[str, object] = {"class": "Shape", "stroke": feature.colour, "stroke-width": 2}
    if feature.shape == "Point":
        style = {"class": "Marker", "marker-symbol": "point", "marker-color": feature.colour}
    elif feature.shape == "Polygon":
        style |= {"fill": feature.colour, "fill-opacity": _FILL_OPACITY.get(feature.kind, 0.0)}
    properties = {
        "title": feature.title,
        "description": feature.description,
        "folderId": stable_id("folder", feature.folder),
        "kind": feature.kind,
    }
    return {
        "type": "Feature",
        "id": feature.id,
        "geometry": {"type": feature.shape, "coordinates": coordinates},
        "properties": properties | style | feature.fields,
    }
