"""Reading and writing one incident, from any thread and from several processes at once."""

import itertools
import json
import sqlite3
import sys
import threading
import time
import uuid
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, get_args

import numpy as np

from barnowl.errors import InputError
from barnowl.wire import Event, Media, Stored, Track
from barnowl_ground.detection import DEFAULT_COVER_FACTOR
from barnowl_ground.store import review
from barnowl_ground.store.book import ContactBook, read_decisions
from barnowl_ground.store.database import Database, last_change, next_change
from barnowl_ground.store.messages import write_message
from barnowl_ground.store.records import (
    Action,
    ContactRecord,
    Decision,
    DismissReason,
    LogEntry,
    MediaRole,
    Segment,
    TrackPath,
)

_EVENT_WORDS = {"takeoff": "Took off", "landing": "Landed", "note": ""}
_EVIDENCE_WORDS = {"heat": "heat", "sound": "sound", "both": "heat and sound"}


class IncidentStore:
    """For what is new: note `change`, read with `since` set to the value noted the time before, and expect repeats."""

    def __init__(self, folder: Path, *, create: bool = True) -> None:
        self.folder = folder
        self.listeners: list[Callable[[], None]] = []
        """Called after each write by this process, on the writer's thread."""
        self._database = Database(folder, create=create)
        self._book = ContactBook()
        self._book_lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    @property
    def name(self) -> str:
        return self.folder.resolve().name

    @property
    def change(self) -> int:
        """Grows with every write that alters anything."""
        with self._database.reading() as connection:
            return last_change(connection)

    def commit(self, messages: Sequence[Stored]) -> None:
        """One durable transaction. Of two messages with one key, the higher revision stands."""
        with self._writing() as connection:
            for message in messages:
                write_message(connection, message, time.time())

    def contacts(self, since: int = 0, *, include_merged: bool = False) -> list[ContactRecord]:
        """The most urgent first."""
        with self._current_book() as book:
            changed = itertools.takewhile(lambda record: record.change > since, reversed(book.records.values()))
            records = [record for record in changed if include_merged or record.merged_into_id is None]
        return sorted(records, key=lambda record: record.urgency)

    def contact(self, contact_id: str) -> ContactRecord | None:
        """A merged contact's id gives the contact that it proved to be."""
        with self._current_book() as book:
            record = book.records.get(contact_id)
            return record and book.records[record.merged_into_id or contact_id]

    def media(self, contact_id: str, role: MediaRole) -> Media | None:
        """The contact's own, or else that of one merged into it."""
        record = self.contact(contact_id)
        if record is None or role not in record.media_changes:
            return None
        rows = self._database.rows("SELECT message FROM media WHERE change = ?", (record.media_changes[role],))
        # With no row, a higher revision has just replaced it.
        return Media.model_validate_json(rows[0][0]) if rows else self.media(contact_id, role)

    def all_media(self, role: MediaRole) -> dict[str, Media]:
        """What `media` gives for each contact that has any, by id."""
        with self._book_lock, self._database.reading() as connection:
            self._book.catch_up(connection)
            records = [record for record in self._book.records.values() if record.merged_into_id is None]
            messages = dict(connection.execute("SELECT change, message FROM media WHERE role = ?", (role,)))
        changes = {record.id: record.media_changes[role] for record in records if role in record.media_changes}
        return {contact_id: Media.model_validate_json(messages[change]) for contact_id, change in changes.items()}

    def events(self, since: int = 0) -> list[Event]:
        """Oldest first."""
        rows = self._database.rows("SELECT message FROM events WHERE change > ?", (since,))
        return sorted((Event.model_validate_json(message) for (message,) in rows), key=lambda event: event.utc_s)

    def tracks(self, since: int = 0, until: int = sys.maxsize) -> list[Track]:
        """By flight and number. `until` is the last change to include."""
        query = "SELECT message FROM tracks WHERE change > ? AND change <= ? ORDER BY +flight, number"
        return [Track.model_validate_json(message) for (message,) in self._database.rows(query, (since, until))]

    def paths(self, since: int = 0) -> list[TrackPath]:
        """The same tracks, as bare positions, in order of arrival."""
        query = "SELECT aircraft, flight, number, change, path FROM tracks WHERE change > ?"
        return [
            TrackPath(aircraft, flight, number, change, np.frombuffer(path, "<f8").reshape(-1, 3))
            for aircraft, flight, number, change, path in self._database.rows(query, (since,))
        ]

    def decide(
        self, contact_id: str, action: Action, who: str, text: str = "", signs: Collection[str] | None = None
    ) -> ContactRecord:
        """`undo` takes back the contact's latest standing decision. `signs` are those of the record that the operator
        saw, so that evidence which arrives just before a dismissal still reopens it."""
        text, undoes = text.strip(), None
        if action == "dismiss" and text not in get_args(DismissReason):
            raise InputError(f"a dismissal needs one of these reasons: {', '.join(get_args(DismissReason))}")
        if action in {"assign", "note"} and not text:
            raise InputError(f"the {'team' if action == 'assign' else 'note'} is empty; type some text")
        with self._writing() as connection:
            record = self._require(contact_id)
            if action == "undo":
                if not record.decisions:
                    raise InputError(f"{record.label}: there is no decision to undo")
                undoes, text = record.decisions[-1].id, review.describe(record.decisions[-1], record.label)
            seen = json.dumps(sorted(record.signs if signs is None else signs))
            connection.execute(
                "INSERT INTO decisions VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (next_change(connection), record.id, action, text, who, time.time(), seen, undoes),
            )
        return self._require(contact_id)

    def decisions(self) -> list[Decision]:
        """The whole log, oldest first, with what was undone."""
        with self._database.reading() as connection:
            return read_decisions(connection)

    def segments(self) -> list[Segment]:
        rows = self._database.rows("SELECT id, name, geometry FROM segments ORDER BY change")
        return [Segment(segment_id, name, json.loads(geometry)) for segment_id, name, geometry in rows]

    def segment_ids(self) -> list[str]:
        return [segment_id for (segment_id,) in self._database.rows("SELECT id FROM segments ORDER BY change")]

    def add_segment(self, name: str, geometry: dict[str, Any], who: str) -> Segment:
        """The same name and shape give the same id, so loading a file twice adds nothing."""
        shape = json.dumps(geometry, sort_keys=True)
        segment_id = str(uuid.uuid5(uuid.NAMESPACE_OID, name + shape))
        with self._writing() as connection:
            row = (next_change(connection), segment_id, name, shape)
            if connection.execute("INSERT OR IGNORE INTO segments VALUES (?, ?, ?, ?)", row).rowcount:
                _remark(connection, who, f"Added the segment {name}")
        return Segment(segment_id, name, json.loads(shape))

    def remove_segment(self, segment_id: str, who: str) -> None:
        with self._writing() as connection:
            for (name,) in connection.execute("SELECT name FROM segments WHERE id = ?", (segment_id,)).fetchall():
                connection.execute("DELETE FROM segments WHERE id = ?", (segment_id,))
                _remark(connection, who, f"Removed the segment {name}")

    @property
    def cover_factor(self) -> float:
        """The share of people who can be made out from above."""
        rows = self._database.rows("SELECT value FROM facts WHERE name = 'cover_factor'")
        return float(rows[0][0]) if rows else DEFAULT_COVER_FACTOR

    def set_cover_factor(self, factor: float, who: str) -> None:
        with self._writing() as connection:
            connection.execute("REPLACE INTO facts VALUES ('cover_factor', ?)", (repr(factor),))
            _remark(connection, who, f"Set the cover factor to {factor:g}")

    def remark(self, who: str, text: str) -> None:
        """Adds a line to the log."""
        with self._writing() as connection:
            _remark(connection, who, text)

    def log(self) -> list[LogEntry]:
        """Events, finds, decisions and remarks, oldest first."""
        decisions = self.decisions()
        records = {record.id: record for record in self.contacts(include_merged=True)}
        entries = [LogEntry(*row) for row in self._database.rows("SELECT utc_s, who, text FROM remarks")]
        for event in self.events():
            text = ": ".join(filter(None, [_EVENT_WORDS[event.event], event.text]))
            entries.append(LogEntry(event.utc_s, event.aircraft, text))
        for record in records.values():
            text = f"Found {record.label} by {_EVIDENCE_WORDS[record.contact.evidence]}"
            if record.merged_into_id:
                text += f"; it proved to be {records[record.merged_into_id].label}"
            entries.append(LogEntry(record.contact.first_seen_utc_s, record.contact.aircraft, text))
        for each in decisions:
            entries.append(LogEntry(each.utc_s, each.who, review.describe(each, records[each.contact_id].label)))
        return sorted(entries, key=lambda entry: entry.utc_s)

    def _require(self, contact_id: str) -> ContactRecord:
        record = self.contact(contact_id)
        if record is None:
            raise InputError(f"{contact_id}: this incident has no such contact")
        return record

    @contextmanager
    def _current_book(self) -> Iterator[ContactBook]:
        with self._book_lock:
            with self._database.reading() as connection:
                self._book.catch_up(connection)
            yield self._book

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._database.writing() as connection:
            yield connection
        for listener in tuple(self.listeners):
            listener()


def _remark(connection: sqlite3.Connection, who: str, text: str) -> None:
    connection.execute("INSERT INTO remarks VALUES (?, ?, ?, ?)", (next_change(connection), time.time(), who, text))
