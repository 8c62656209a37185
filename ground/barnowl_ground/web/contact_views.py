"""A contact as the page and the JSON API show it."""

from typing import Any

from barnowl.wire import Contact, pilots_label
from barnowl_ground import coordinates
from barnowl_ground.recordings import is_marked
from barnowl_ground.store import ContactRecord, IncidentStore
from barnowl_ground.store.review import describe

Json = dict[str, Any]
LISTED_NEIGHBOURS = 5


def summary(record: ContactRecord) -> Json:
    """What the list and the map need."""
    contact = record.contact
    return {
        "id": record.id,
        "label": record.label,
        "pilots_label": None if is_marked(contact) else pilots_label(contact.number),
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
        "marked": is_marked(contact),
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
        "rests_on": _rests_on(contact),
        "height_source": contact.height_source,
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


def _rests_on(contact: Contact) -> dict[str, str]:
    """Each sense has its line, so that what is lacking shows too."""
    heat, sound = "not seen: search the whole circle", "none heard, which rules nobody out"
    if is_marked(contact):
        heat = "marked by eye in the recording"
    elif contact.evidence != "sound":
        heat = f"a {'moving ' * contact.moving}warm body in {_counted(max(contact.sightings, 1), 'frame')}"
    if contact.evidence != "heat":
        sound = f"a {contact.sound_label or 'call'}, heard {_counted(max(contact.sounds, 1), 'time')}"
    return {"heat": heat, "sound": sound}


def _counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'' if count == 1 else 's'}"
