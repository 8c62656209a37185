"""A contact as the page and the JSON API show it."""

from typing import Any

from barnowl.wire import Contact
from barnowl_ground import coordinates
from barnowl_ground.store import ContactRecord, IncidentStore
from barnowl_ground.store.review import describe

Json = dict[str, Any]
LISTED_NEIGHBOURS = 5

_HEIGHT_WORDS = {
    "rangefinder": "Height from the rangefinder",
    "terrain": "Height from the terrain model",
    "home": "Height above launch: on a slope the position is less sure",
}


def summary(record: ContactRecord) -> Json:
    """What the list and the map need."""
    contact = record.contact
    return {
        "id": record.id,
        "label": record.label,
        "change": record.change,
        "state": record.state,
        "urgency": record.urgency,
        "lat": contact.lat,
        "lon": contact.lon,
        "radius_m": contact.radius_m,
        "confidence": contact.confidence,
        "evidence": contact.evidence,
        "sound_label": contact.sound_label,
        "moving": contact.moving,
        "aircraft": contact.aircraft,
        "flight": contact.flight,
        "last_seen_utc_s": contact.last_seen_utc_s,
        "team": record.team,
        "dismiss_reason": record.dismiss_reason,
        "reopened_because": record.reopened_because,
        "near": next((neighbour.label for neighbour in record.neighbours if not neighbour.same_flight), None),
        "media": record.media_changes,
        "merged_into": record.merged_into_id,
        "simulated": contact.simulated,
    }


def detail(store: IncidentStore, record: ContactRecord, launch: tuple[float, float] | None, now_utc_s: float) -> Json:
    contact, frame = record.contact, store.media(record.id, "frame")
    return summary(record) | {
        "number": contact.number,
        "first_seen_utc_s": contact.first_seen_utc_s,
        "unplaced_reason": contact.unplaced_reason,
        "position": _position(contact, launch, now_utc_s),
        "evidence_lines": _evidence_lines(contact),
        "signs": sorted(record.signs),
        "frame_boxes_px": frame and {"own": frame.box_px, "others": frame.other_boxes_px},
        "neighbours": [
            {
                "id": neighbour.id,
                "label": neighbour.label,
                "aircraft": neighbour.aircraft,
                "distance_m": round(neighbour.distance_m, 1),
                "same_flight": neighbour.same_flight,
            }
            for neighbour in record.neighbours[:LISTED_NEIGHBOURS]
        ],
        "decisions": [
            {
                "action": decision.action,
                "text": decision.text,
                "who": decision.who,
                "utc_s": decision.utc_s,
                "line": describe(decision, record.label),
            }
            for decision in record.decisions
        ],
    }


def _position(contact: Contact, launch: tuple[float, float] | None, now_utc_s: float) -> Json | None:
    if contact.lat is None or contact.lon is None:
        return None
    age_s = max(0.0, now_utc_s - contact.last_seen_utc_s)
    return {
        "formats": coordinates.labelled(contact.lat, contact.lon),
        "radio_line": coordinates.radio_line(contact.lat, contact.lon, contact.radius_m, age_s),
        "from_launch": launch and coordinates.from_launch(launch, contact.lat, contact.lon),
    }


def _evidence_lines(contact: Contact) -> list[str]:
    lines = []
    if contact.evidence != "sound":
        lines.append(f"Warm body in {_counted(contact.sightings, 'frame')}" if contact.sightings else "Warm body")
    if contact.evidence != "heat":
        heard = f"{(contact.sound_label or 'sound').capitalize()} heard"
        lines.append(f"{heard} {_counted(contact.sounds, 'time')}" if contact.sounds else heard)
    if contact.evidence == "sound":
        lines.append("Not seen: search the whole circle")
    if contact.moving:
        lines.append("Moving")
    if contact.height_source:
        lines.append(_HEIGHT_WORDS[contact.height_source])
    return lines


def _counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'' if count == 1 else 's'}"
