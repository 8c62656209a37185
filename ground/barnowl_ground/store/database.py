"""The incident's SQLite file: its tables, its version, and its connections."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from barnowl.errors import InputError

FILE_NAME = "incident.sqlite"
SCHEMA_VERSION = 1
BUSY_TIMEOUT_S = 30.0

# Every row carries the number of the change that last wrote it, so any process can ask what is new.
_SCHEMA = (
    "CREATE TABLE counter (change INTEGER NOT NULL)",
    "INSERT INTO counter VALUES (0)",
    """CREATE TABLE contacts (serial INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, revision INTEGER NOT NULL,
        change INTEGER NOT NULL, received_utc_s REAL NOT NULL, signs TEXT NOT NULL, message TEXT NOT NULL)""",
    """CREATE TABLE media (change INTEGER PRIMARY KEY, contact_id TEXT NOT NULL, role TEXT NOT NULL,
        revision INTEGER NOT NULL, message TEXT NOT NULL, UNIQUE (contact_id, role))""",
    """CREATE TABLE events (change INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, revision INTEGER NOT NULL,
        message TEXT NOT NULL)""",
    """CREATE TABLE tracks (change INTEGER PRIMARY KEY, aircraft TEXT NOT NULL, flight TEXT NOT NULL,
        number INTEGER NOT NULL, revision INTEGER NOT NULL, path BLOB NOT NULL, message TEXT NOT NULL,
        UNIQUE (flight, number))""",
    """CREATE TABLE decisions (change INTEGER PRIMARY KEY, contact_id TEXT NOT NULL, action TEXT NOT NULL,
        text TEXT NOT NULL, who TEXT NOT NULL, utc_s REAL NOT NULL, signs TEXT NOT NULL, undoes INTEGER)""",
    """CREATE TABLE segments (change INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, name TEXT NOT NULL,
        geometry TEXT NOT NULL)""",
    "CREATE TABLE remarks (change INTEGER PRIMARY KEY, utc_s REAL NOT NULL, who TEXT NOT NULL, text TEXT NOT NULL)",
    "CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE INDEX contacts_by_change ON contacts (change)",
    f"PRAGMA user_version = {SCHEMA_VERSION}",
)


class Database:
    """Writes take turns on one connection. Each read has its own, so that a long one delays no contact."""

    def __init__(self, folder: Path, *, create: bool) -> None:
        self._path = folder.absolute() / FILE_NAME
        if not create and not self._path.is_file():
            raise InputError(f"{folder}: this is not an incident; name the folder that holds {FILE_NAME}")
        if folder.is_file():
            raise InputError(f"{folder}: this is a file; an incident is a folder")
        folder.mkdir(parents=True, exist_ok=True)
        self._turn = threading.Lock()
        try:
            self._writer = self._connect()
            self._prepare()
        except sqlite3.DatabaseError as error:
            raise self._unusable(error) from error

    def _unusable(self, error: sqlite3.DatabaseError) -> InputError:
        return InputError(f"{self._path}: {error}; use a whole copy of the incident on a writable disk")

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self._path, timeout=BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False)

    def _prepare(self) -> None:
        version = self._writer.execute("PRAGMA user_version").fetchone()[0]
        if version > SCHEMA_VERSION:
            self.close()
            raise InputError(
                f"{self._path}: this incident has version {version}, and this release reads {SCHEMA_VERSION}; "
                "upgrade Barnowl"
            )
        self._writer.execute("PRAGMA journal_mode = WAL")
        # An acknowledgement lets the aircraft forget, so a commit has to outlast a flat battery too.
        self._writer.execute("PRAGMA synchronous = FULL")
        if version == 0:
            with self.writing() as connection:
                if connection.execute("PRAGMA user_version").fetchone()[0] == 0:
                    for statement in _SCHEMA:
                        connection.execute(statement)

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction, which is on disk when the block ends."""
        with self._turn, self._writer:
            self._writer.execute("BEGIN IMMEDIATE")
            yield self._writer

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One unchanging view of every table."""
        try:
            with closing(self._connect()) as connection:
                connection.execute("BEGIN")
                yield connection
        except sqlite3.DatabaseError as error:
            raise self._unusable(error) from error

    def rows(self, query: str, values: Sequence[object] = ()) -> list[Any]:
        with self.reading() as connection:
            return connection.execute(query, values).fetchall()

    def close(self) -> None:
        with self._turn:
            self._writer.close()


def next_change(connection: sqlite3.Connection) -> int:
    connection.execute("UPDATE counter SET change = change + 1")
    return last_change(connection)


def last_change(connection: sqlite3.Connection) -> int:
    change: int = connection.execute("SELECT change FROM counter").fetchone()[0]
    return change
