"""An incident as points, lines and polygons in folders: what GeoJSON, KML and GPX each spell their own way."""

import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import shapely

from barnowl.areas import Area
from barnowl.geodesy import LocalFrame
from barnowl.records import Floats
from barnowl_ground.coverage import GAP_BELOW_POD
from barnowl_ground.exports import wording
from barnowl_ground.exports.handover import Handover
from barnowl_ground.store import ContactRecord

Kind = Literal["contact", "circle", "launch", "track", "segment", "gap"]

STATE_COLOURS = {"confirmed": "#d7191c", "reopened": "#e66101", "new": "#e66101", "dismissed": "#808080"}
_NAMESPACE = uuid.UUID("0f4cf1c2-6a5b-4f0e-9d53-7b1e8c2a9a61")
_CIRCLE_RAD = np.radians(np.append(np.arange(0, 360, 15), 0))
_UNIT_CIRCLE = np.column_stack([np.cos(_CIRCLE_RAD), np.sin(_CIRCLE_RAD)])
_DISMISSED = "Dismissed contacts"


@dataclass(frozen=True, slots=True)
class Feature:
    id: str
    """A UUID that every export of this thing repeats, so that a second import updates the first."""
    kind: Kind
    folder: str
    title: str
    description: str
    colour: str
    shape: Literal["Point", "LineString", "Polygon"]
    parts: list[Floats]
    """Each (points, 2) longitude and latitude: one for a point or line, and a polygon's outline and holes."""
    utc_s: list[float] = field(default_factory=list)
    """Of each point, where known."""
    fields: wording.Fields = field(default_factory=dict)

    def lon_lat(self) -> list[list[list[float]]]:
        """To a centimetre, and within 180 degrees."""
        return [(part - 360 * np.round(part / 360)).round(7).tolist() for part in self.parts]


def stable_id(*names: object) -> str:
    return str(uuid.uuid5(_NAMESPACE, "/".join(map(str, names))))


def by_folder(handover: Handover) -> dict[str, list[Feature]]:
    folders: dict[str, list[Feature]] = {}
    for feature in (*_contacts(handover), *_flights(handover), *_segments(handover)):
        folders.setdefault(feature.folder, []).append(feature)
    return folders


def unplaced_notice(contacts: Iterable[ContactRecord]) -> str:
    """A map file has no place for these, so it names them."""
    labels = [r.label for r in contacts if r.state != "dismissed" and None in (r.contact.lat, r.contact.lon)]
    return f"Contacts with no position, listed in the CSV and the report: {', '.join(labels)}" if labels else ""


def _contacts(handover: Handover) -> Iterator[Feature]:
    for record in handover.contacts:
        contact, colour, dismissed = record.contact, STATE_COLOURS[record.state], record.state == "dismissed"
        if contact.lat is None or contact.lon is None:
            continue
        yield Feature(
            stable_id("contact", record.id),
            "contact",
            _DISMISSED if dismissed else "Contacts",
            wording.title(record),
            wording.description(record),
            colour,
            "Point",
            [np.array([[contact.lon, contact.lat]])],
            [contact.last_seen_utc_s],
            wording.fields(record),
        )
        if contact.radius_m:
            ring = LocalFrame(contact.lat, contact.lon).all_to_degrees(_UNIT_CIRCLE * contact.radius_m)[:, ::-1]
            folder, title = _DISMISSED if dismissed else "95 % circles", f"{record.label} circle"
            yield Feature(stable_id("circle", record.id), "circle", folder, title, "", colour, "Polygon", [ring])


def _flights(handover: Handover) -> Iterator[Feature]:
    for sortie in handover.sorties:
        if (event := sortie.takeoff) and event.lat is not None and event.lon is not None:
            title, text = f"{event.aircraft} launch", f"Took off {wording.iso_time(event.utc_s)}"
            place = [np.array([[event.lon, event.lat]])]
            yield Feature(
                stable_id(event.key), "launch", "Flights", title, text, "#2b83ba", "Point", place, [event.utc_s]
            )
    for line in handover.tracks:
        utc_s = line.lon_lat_utc[:, 2].tolist()
        yield Feature(
            stable_id("track", line.flight, utc_s[0]),
            "track",
            "Flights",
            f"{line.aircraft} {wording.iso_time(utc_s[0])}",
            f"Flight {line.flight}, until {wording.iso_time(utc_s[-1])}",
            "#2b83ba",
            "LineString",
            [line.lon_lat_utc[:, :2]],
            utc_s,
        )


def _segments(handover: Handover) -> Iterator[Feature]:
    for segment in handover.segments:
        text = f"POD {wording.percent(segment.pod)} over {segment.area.area_ha:.1f} ha. {handover.coverage.assumptions}"
        figures: wording.Fields = {"pod": round(segment.pod, 3), "area_ha": round(segment.area.area_ha, 3)}
        for index, rings in enumerate(_polygons(segment.area)):
            part_id, name = stable_id("segment", segment.id, index), segment.area.name
            yield Feature(part_id, "segment", "Segments", name, text, "#000000", "Polygon", rings, fields=figures)
        for index, gap in enumerate(segment.gaps):
            gap_id, text = stable_id("gap", segment.id, index), f"POD under {wording.percent(GAP_BELOW_POD)}"
            yield Feature(gap_id, "gap", "Gaps", gap.name, text, "#7b3294", "Polygon", _polygons(gap)[0])


def _polygons(area: Area) -> list[list[Floats]]:
    """Part by part, as CalTopo keeps only one part of a multi-part shape."""
    parts = shapely.get_parts(shapely.orient_polygons(area.lon_lat))
    return [[shapely.get_coordinates(ring) for ring in shapely.get_rings(part)] for part in parts]
