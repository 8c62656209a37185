"""Which stored messages are still owed, and to whom.

A message is delivered once any station has committed it. It is kept for the rest of this run all the same, and owed to
each station that has not, so that a second laptop, or a replacement, gets the whole flight. The accounts are in memory
and only the bodies on disk: a disk that fails costs durability, never an alert.
"""

import secrets
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from barnowl import wire
from barnowl_onboard.link.spool import Row, Spool

ANY_STATION = ""
PRIORITIES = range(wire.Track.priority + 1)
MEMORY_LIMIT_BYTES = 32_000_000
MAX_STATIONS = 16


@dataclass(frozen=True, slots=True, eq=False)
class Entry:
    key: str
    revision: int
    priority: int
    size_bytes: int


class Outbox:
    """Not thread-safe. With no path, nothing is kept on disk."""

    def __init__(self, path: Path | None, aircraft: str, limit_bytes: float) -> None:
        self.dropped = 0
        """Undelivered messages given up for want of room, or because the disk could not give them back."""
        self.disk_fault: str | None = None
        self.damaged_file: Path | None = None
        self._path = path
        self._aircraft = aircraft
        self._limit_bytes = limit_bytes
        self._spool: Spool | None = None
        self._entries: dict[str, Entry] = {}
        self._size_bytes = 0
        self._unwritten: dict[str, Row] = {}
        self._unwritten_bytes = 0
        self._owed: dict[str, list[dict[str, Entry]]] = {ANY_STATION: [{} for _ in PRIORITIES]}
        self._delivered: dict[str, Entry] = {}
        with self._disk():
            self._open()

    @property
    def waiting(self) -> int:
        return len(self._entries) - len(self._delivered)

    def owed(self, station: str, priority: int) -> Iterable[Entry]:
        """Oldest first."""
        return self._owed[station][priority].values() if station in self._owed else ()

    def is_owed(self, entry: Entry, stations: Iterable[str]) -> bool:
        accounts = (self._owed[station] for station in (ANY_STATION, *stations) if station in self._owed)
        return any(owed[entry.priority].get(entry.key) is entry for owed in accounts)

    def move_to_back(self, entry: Entry) -> None:
        """So that a message which the ground refuses does not hold up the others."""
        for owed in self._owed.values():
            if owed[entry.priority].pop(entry.key, None):
                owed[entry.priority][entry.key] = entry

    def put(self, message: wire.Stored) -> None:
        held = self._entries.get(message.key)
        if held is not None and held.revision >= message.revision:
            return
        row = Row(message.key, message.revision, message.priority, wire.encode(message))
        if len(row.body) > wire.MAX_MESSAGE_BYTES:
            self.dropped += 1
            return
        self._hold(row)
        with self._disk():
            self._write(flush=isinstance(message, wire.Contact))
        self._make_room()

    def body(self, entry: Entry) -> bytes | None:
        """None if the disk has lost it."""
        if entry.key in self._unwritten:
            return self._unwritten[entry.key].body
        with self._disk():
            if self._spool is not None:
                return self._spool.body(entry.key)
        self.dropped += 1
        self._forget(entry)
        return None

    def acknowledge(self, station: str, committed: Iterable[tuple[str, int]]) -> None:
        owed = self._account_of(station)
        delivered = []
        for key, revision in committed:
            entry = self._entries.get(key)
            if entry is not None and revision >= entry.revision:
                owed[entry.priority].pop(key, None)
                if self._owed[ANY_STATION][entry.priority].pop(key, None):
                    self._delivered[key] = entry
                    delivered.append(entry)
        if self._spool is not None and delivered:
            with self._disk():
                self._spool.mark_delivered(entry.key for entry in delivered)
        for entry in delivered:
            if entry.key in self._unwritten:
                self._forget(entry)

    def close(self) -> None:
        with self._disk():
            self._write(flush=True)
            if self._spool is not None:
                self._spool.delete_delivered()
        if self._spool is not None:
            self._spool.close()

    def _account_of(self, station: str) -> list[dict[str, Entry]]:
        owed = self._owed.pop(station, None)
        if owed is None:
            owed = [{} for _ in PRIORITIES]
            for entry in self._entries.values():
                owed[entry.priority][entry.key] = entry
            if len(self._owed) > MAX_STATIONS:
                del self._owed[next(silent for silent in self._owed if silent != ANY_STATION)]
        self._owed[station] = owed
        return owed

    @contextmanager
    def _disk(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            self.disk_fault = str(error)

    def _open(self) -> None:
        if self._path is None:
            return
        try:
            self._spool = Spool(self._path)
            self._load(self._spool)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise
            self._replace_damaged_file(self._path)

    def _load(self, spool: Spool) -> None:
        for row in spool.undelivered():
            if row.key in self._entries:
                continue
            try:
                message = wire.decode(row.body)
            except wire.RefusedMessageError:
                self.dropped += 1
                continue
            if message.aircraft == self._aircraft:
                self._enter(row)
            else:  # The aircraft has been renamed, and may now publish only under its new name.
                self._hold(row._replace(body=wire.encode(message.model_copy(update={"aircraft": self._aircraft}))))
        spool.delete_delivered()

    def _replace_damaged_file(self, path: Path) -> None:
        """What could be read goes into the new file. The old one is kept, for recovery by hand."""
        if self._spool is not None:
            for entry in list(self._entries.values()):
                if (body := self.body(entry)) is not None:
                    self._hold(Row(entry.key, entry.revision, entry.priority, body))
            self._spool.close()
            self._spool = None
        self.damaged_file = path.rename(f"{path}.damaged-{secrets.token_hex(2)}")
        with suppress(FileNotFoundError):
            Path(f"{path}-wal").rename(f"{self.damaged_file}-wal")
        self._spool = Spool(path)
        self._write(flush=True)

    def _write(self, *, flush: bool) -> None:
        if self._spool is None:
            self._open()
        if self._spool is not None:
            self._spool.write(list(self._unwritten.values()), flush=flush)
            self._unwritten.clear()
            self._unwritten_bytes = 0
            self.disk_fault = None

    def _enter(self, row: Row) -> None:
        entry = Entry(row.key, row.revision, row.priority, len(row.body))
        if row.key in self._entries:
            self._forget(self._entries[row.key])
        self._entries[row.key] = entry
        self._size_bytes += entry.size_bytes
        for owed in self._owed.values():
            owed[entry.priority][entry.key] = entry

    def _hold(self, row: Row) -> None:
        self._enter(row)
        self._unwritten[row.key] = row
        self._unwritten_bytes += len(row.body)

    def _forget(self, entry: Entry) -> None:
        del self._entries[entry.key]
        self._size_bytes -= entry.size_bytes
        self._delivered.pop(entry.key, None)
        if self._unwritten.pop(entry.key, None):
            self._unwritten_bytes -= entry.size_bytes
        for owed in self._owed.values():
            owed[entry.priority].pop(entry.key, None)

    def _make_room(self) -> None:
        while self._unwritten_bytes > MEMORY_LIMIT_BYTES:
            self.dropped += 1
            self._forget(self._entries[max(self._unwritten.values(), key=lambda row: row.priority).key])
        evicted = []
        while self._size_bytes > self._limit_bytes:
            least_urgent = self._delivered or next(filter(None, reversed(self._owed[ANY_STATION])))
            entry = next(iter(least_urgent.values()))
            self.dropped += entry.key not in self._delivered
            self._forget(entry)
            evicted.append(entry.key)
        if self._spool is not None and evicted:
            with self._disk():
                self._spool.delete(evicted)
