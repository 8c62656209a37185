"""The outbox's file: the messages that must outlive this process."""

import sqlite3
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from barnowl.errors import InputError

SPOOL_VERSION = 1
_SCHEMA = f"""
BEGIN;
CREATE TABLE IF NOT EXISTS messages (
    key TEXT PRIMARY KEY,
    revision INTEGER NOT NULL,
    priority INTEGER NOT NULL,
    delivered INTEGER NOT NULL DEFAULT 0,
    body BLOB NOT NULL
);
PRAGMA user_version = {SPOOL_VERSION};
COMMIT;
"""


class Row(NamedTuple):
    key: str
    revision: int
    priority: int
    body: bytes


class Spool:
    """Not thread-safe. A disk that fails raises `sqlite3.Error` or `OSError`."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._db = sqlite3.connect(path, timeout=0.5, check_same_thread=False)
        try:
            self._prepare(path)
        except BaseException:
            self._db.close()
            raise

    def _prepare(self, path: Path) -> None:
        # An exclusive log needs no shared-memory file, so it still opens on a full disk.
        self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
        try:
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise InputError(f"{path}: another payload is using this outbox; stop that one first") from error
            raise
        if version > SPOOL_VERSION:
            raise InputError(
                f"{path}: outbox version {version}, but this release reads {SPOOL_VERSION}; upgrade Barnowl"
            )
        self._db.execute("PRAGMA journal_mode = WAL")
        if version == 0:
            self._db.executescript(_SCHEMA)

    def undelivered(self) -> Iterable[Row]:
        query = "SELECT key, revision, priority, body FROM messages WHERE NOT delivered ORDER BY rowid"
        return map(Row._make, self._db.execute(query))

    def body(self, key: str) -> bytes:
        (body,) = self._db.execute("SELECT body FROM messages WHERE key = ?", (key,)).fetchone()
        return bytes(body)

    def write(self, rows: Sequence[Row], *, flush: bool) -> None:
        """Any write survives the death of the process. `flush` waits for the card, to survive a power cut too."""
        self._change("REPLACE INTO messages (key, revision, priority, body) VALUES (?, ?, ?, ?)", rows, flush=flush)

    def mark_delivered(self, keys: Iterable[str]) -> None:
        self._change("UPDATE messages SET delivered = 1 WHERE key = ?", [(key,) for key in keys])

    def delete(self, keys: Iterable[str]) -> None:
        self._change("DELETE FROM messages WHERE key = ?", [(key,) for key in keys])

    def delete_delivered(self) -> None:
        self._change("DELETE FROM messages WHERE delivered", [()])

    def close(self) -> None:
        self._db.close()

    def _change(self, statement: str, rows: Sequence[Sequence[object]], *, flush: bool = False) -> None:
        self._db.execute(f"PRAGMA synchronous = {'FULL' if flush else 'NORMAL'}")
        with self._db:
            self._db.executemany(statement, rows)
