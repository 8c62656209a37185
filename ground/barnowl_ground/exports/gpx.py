"""GPX 1.1 for handheld receivers: contacts as waypoints, and flights and outlines as tracks."""

from itertools import zip_longest
from xml.etree.ElementTree import Element, SubElement

from barnowl_ground.exports.features import Feature, by_folder, unplaced_notice
from barnowl_ground.exports.handover import Handover
from barnowl_ground.exports.wording import iso_time
from barnowl_ground.xml_elements import add_texts, to_document

_SYMBOLS = {"confirmed": "Flag, Red", "new": "Flag, Blue", "reopened": "Flag, Blue", "dismissed": "Waypoint"}


def to_gpx(handover: Handover) -> bytes:
    root = Element("gpx", version="1.1", creator="Barnowl", xmlns="http://www.topografix.com/GPX/1/1")
    add_texts(SubElement(root, "metadata"), name=handover.title, desc=unplaced_notice(handover.contacts))
    features = [feature for members in by_folder(handover).values() for feature in members]
    # The schema wants every waypoint before any track. Circles would fill a receiver's few track slots.
    for feature in features:
        if feature.shape == "Point":
            point = _point(root, "wpt", feature.lon_lat()[0][0], feature.utc_s[0])
            _describe(point, feature, sym=_SYMBOLS.get(str(feature.fields.get("state")), "Heliport"))
    for feature in features:
        if feature.shape != "Point" and feature.kind != "circle":
            track = _describe(SubElement(root, "trk"), feature)
            for part in feature.lon_lat():
                segment = SubElement(track, "trkseg")
                for lon_lat, utc_s in zip_longest(part, feature.utc_s):
                    _point(segment, "trkpt", lon_lat, utc_s)
    return to_document(root)


def _point(parent: Element, tag: str, lon_lat: list[float], utc_s: float | None) -> Element:
    point = SubElement(parent, tag, lat=f"{lon_lat[1]:.7f}", lon=f"{lon_lat[0]:.7f}")
    return point if utc_s is None else add_texts(point, time=iso_time(utc_s))


def _describe(element: Element, feature: Feature, sym: str = "") -> Element:
    # Many receivers show the comment and not the description.
    text = feature.description
    return add_texts(element, name=feature.title, cmt=text, desc=text, src=feature.id, sym=sym, type=feature.kind)
