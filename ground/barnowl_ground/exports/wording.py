"""How contacts and times are put into words, the same in every format."""

import math
from datetime import UTC, datetime

from barnowl_ground import coordinates
from barnowl_ground.store import ContactRecord

Fields = dict[str, str | float | bool | None]

_STATES = {"new": "unreviewed", "reopened": "reopened", "confirmed": "confirmed", "dismissed": "dismissed"}


def iso_time(utc_s: float) -> str:
    return datetime.fromtimestamp(utc_s, UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def percent(share: float) -> str:
    """Rounded down, so that no search is ever called certain."""
    return f"{min(math.floor(share * 100 + 1e-9), 99)} %"


def title(record: ContactRecord) -> str:
    return f"{record.label} {_STATES[record.state]}" + " (simulated)" * record.contact.simulated


def evidence(record: ContactRecord) -> str:
    contact = record.contact
    signs = ["heat"] * (contact.evidence != "sound") + [contact.sound_label or "sound"] * (contact.evidence != "heat")
    return " and ".join(signs) + ", moving" * contact.moving


def remarks(record: ContactRecord) -> list[str]:
    """What the operators decided and wrote."""
    lines = []
    if record.state == "dismissed":
        lines.append(f"Dismissed: {record.dismiss_reason}")
    if record.state == "reopened":
        lines.append(f"Was dismissed ({record.dismiss_reason}), but {' and '.join(record.reopened_because)}")
    if record.team:
        lines.append(f"Assigned to {record.team}")
    return lines + [f"{note.who}: {note.text}" for note in record.notes]


def description(record: ContactRecord) -> str:
    contact = record.contact
    if contact.lat is None or contact.lon is None:
        place = f"No position: {contact.unplaced_reason or 'no reason given'}"
    else:
        place = f"USNG {coordinates.usng(contact.lat, contact.lon)} (WGS84)"
        place += f", within {math.ceil(contact.radius_m)} m (95 %)" if contact.radius_m else ""
    seen = f"Found by {evidence(record)}, confidence {percent(contact.confidence)}"
    return "\n".join(
        [place, seen, f"Last seen {iso_time(contact.last_seen_utc_s)} by {contact.aircraft}", *remarks(record)]
    )


def fields(record: ContactRecord) -> Fields:
    """For programs."""
    contact = record.contact
    return {
        "contact_id": record.id,
        "label": record.label,
        "state": record.state,
        "radius_m": contact.radius_m,
        "confidence": contact.confidence,
        "evidence": contact.evidence,
        "sound": contact.sound_label,
        "moving": contact.moving,
        "first_seen": iso_time(contact.first_seen_utc_s),
        "last_seen": iso_time(contact.last_seen_utc_s),
        "aircraft": contact.aircraft,
        "team": record.team,
        "dismiss_reason": record.dismiss_reason,
        "simulated": contact.simulated,
    }
