"""Writing an aircraft's messages into the tables. Order and repetition make no difference."""

import json
import sqlite3

import numpy as np

from barnowl.wire import Contact, Event, Media, Stored, Track
from barnowl_ground.store.database import next_change
from barnowl_ground.store.review import signs_of


def write_message(connection: sqlite3.Connection, message: Stored, now_utc_s: float) -> None:
    match message:
        case Contact():
            _write_contact(connection, message, now_utc_s)
        case Media():
            key = {"contact_id": f"{message.flight}-{message.number}", "role": message.role}
            _replace_older(connection, "media", message, key)
        case Event():
            _replace_older(connection, "events", message, {"key": message.key})
        case Track():
            path = np.array([(point.utc_s, point.lat, point.lon) for point in message.points], "<f8").tobytes()
            identity = {"flight": message.flight, "number": message.number}
            _replace_older(connection, "tracks", message, identity, aircraft=message.aircraft, path=path)
        case _:
            raise TypeError(f"{type(message).__name__} is not stored")


def _write_contact(connection: sqlite3.Connection, contact: Contact, now_utc_s: float) -> None:
    known = connection.execute("SELECT revision, signs FROM contacts WHERE id = ?", (contact.id,)).fetchone()
    revision, signs_text = known or (-1, "[]")
    # Signs add up over revisions: someone who moved once and now lies still has still moved.
    signs = json.dumps(sorted(signs_of(contact) | set(json.loads(signs_text))))
    if contact.revision > revision:
        connection.execute(
            """INSERT INTO contacts (id, revision, change, received_utc_s, signs, message) VALUES (?, ?, ?, ?, ?, ?)
            ON CONFLICT (id) DO UPDATE SET revision = excluded.revision, change = excluded.change,
            received_utc_s = excluded.received_utc_s, signs = excluded.signs, message = excluded.message""",
            (contact.id, contact.revision, next_change(connection), now_utc_s, signs, contact.model_dump_json()),
        )
    elif signs != signs_text:
        connection.execute(
            "UPDATE contacts SET signs = ?, change = ? WHERE id = ?", (signs, next_change(connection), contact.id)
        )


def _replace_older(
    connection: sqlite3.Connection, table: str, message: Stored, key: dict[str, str] | dict[str, object], **more: object
) -> None:
    same_key = " AND ".join(f"{column} = :{column}" for column in key)
    known = connection.execute(f"SELECT revision FROM {table} WHERE {same_key}", key).fetchone()
    if known and known[0] >= message.revision:
        return
    row = {**key, **more, "change": next_change(connection), "revision": message.revision}
    row["message"] = message.model_dump_json()
    connection.execute(f"REPLACE INTO {table} ({', '.join(row)}) VALUES (:{', :'.join(row)})", row)
