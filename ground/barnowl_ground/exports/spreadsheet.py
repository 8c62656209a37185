"""The contacts as CSV, one to a row."""

import csv
import io
import re

from barnowl_ground import coordinates
from barnowl_ground.exports import wording
from barnowl_ground.exports.handover import Handover
from barnowl_ground.store import ContactRecord

_COLUMNS = (
    "id label state lat lon radius_m usng degrees_minutes utm confidence evidence sound moving first_seen last_seen "
    "aircraft team dismiss_reason notes unplaced_reason simulated"
)
# Where lists are separated by semicolons, a spreadsheet starts a new cell at each one, whatever the quotes say.
_FORMULA_START = re.compile(r'(^|;)(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])')


def to_csv(handover: Handover) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, _COLUMNS.split(), extrasaction="ignore")
    writer.writeheader()
    writer.writerows(map(_row, handover.contacts))
    return text.getvalue().encode("utf-8-sig")  # Excel reads UTF-8 only after the mark.


def _row(record: ContactRecord) -> wording.Fields:
    contact = record.contact
    row = wording.fields(record) | {
        "id": record.id,
        "team": _as_text(record.team or ""),
        "notes": _as_text(" | ".join(f"{note.who}: {note.text}" for note in record.notes)),
        "unplaced_reason": _as_text(contact.unplaced_reason or ""),
    }
    if contact.lat is not None and contact.lon is not None:
        row |= {
            "lat": f"{contact.lat:.7f}",
            "lon": f"{contact.lon:.7f}",
            "usng": coordinates.usng(contact.lat, contact.lon),
            "degrees_minutes": coordinates.degrees_minutes(contact.lat, contact.lon),
            "utm": coordinates.utm(contact.lat, contact.lon),
        }
    return row


def _as_text(typed: str) -> str:
    """On one line, with an apostrophe before whatever a spreadsheet would run as a formula."""
    return _FORMULA_START.sub(r"\1'", re.sub(r"[\s\x00-\x1f]+", " ", typed))
