"""The working state: JSON records in SQLite, which expire. Losing it loses counts, never history.

The layout's version is in the file's name, so two releases that disagree on it each keep their own.
"""

import json
import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from loopwatch.core.hashing import encode
from loopwatch.storage.folders import open_private

if TYPE_CHECKING:
    import sqlite3
else:
    import _sqlite3 as sqlite3  # The package around it adds only adapters for dates, which every hook would pay for.

FILE_NAME = "state-1.db"
LOCK_SECONDS = 3
ERRORS = (sqlite3.Error, OSError)  # What a store that cannot be used raises.
DAY = 86_400
KEEP_SECONDS = 30 * DAY

Result = TypeVar("Result")


class Records:
    def __init__(self, connection: sqlite3.Connection, now: float, *, was_damaged: bool = False) -> None:
        self.was_damaged = was_damaged  # This process found the store damaged, and has emptied it.
        self._connection = connection
        self._now = now
        self._after_commit: list[Callable[[], object]] = []

    def get(self, key: str) -> dict[str, Any]:
        query = "SELECT value FROM records WHERE key = ? AND expires > ?"
        row = self._connection.execute(query, (encode(key), self._now)).fetchone()
        return _decoded(row[0]) if row else {}

    def under(self, prefix: str, expiring_after: float = 0) -> list[dict[str, Any]]:
        """The records whose keys start with `prefix`."""
        query = "SELECT value FROM records WHERE key >= ? AND key < ? AND expires > ?"
        past_the_last = encode(prefix) + b"\xff"  # No UTF-8 text holds this byte.
        rows = self._connection.execute(query, (encode(prefix), past_the_last, max(self._now, expiring_after)))
        return [value for (data,) in rows if (value := _decoded(data))]

    def put(self, key: str, value: Mapping[str, object], seconds: float = KEEP_SECONDS) -> None:
        data = json.dumps(value, separators=(",", ":")).encode()
        self._connection.execute("REPLACE INTO records VALUES (?, ?, ?)", (encode(key), self._now + seconds, data))

    def delete(self, key: str) -> None:
        self._connection.execute("DELETE FROM records WHERE key = ?", (encode(key),))

    def delete_expired(self) -> None:
        self._connection.execute("DELETE FROM records WHERE expires <= ?", (self._now,))

    def after_commit(self, work: Callable[[], object]) -> None:
        """Do this once the open transaction has been saved, and not at all if it fails."""
        self._after_commit.append(work)

    def __enter__(self) -> None:
        """One transaction, which holds the write lock from its start, so that no count is lost."""
        self._connection.execute("BEGIN IMMEDIATE")

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        waiting, self._after_commit = self._after_commit, []
        if failure:
            self._connection.rollback()
            return
        self._connection.commit()
        for work in waiting:
            work()


def _decoded(data: bytes) -> dict[str, Any]:
    try:
        value = json.loads(data)
    except (ValueError, TypeError):
        return {}
    return value if isinstance(value, dict) else {}


def _attempt(path: str, now: float, work: Callable[[Records], Result], *, was_damaged: bool = False) -> Result:
    if not os.path.exists(path):
        os.close(open_private(path, os.O_WRONLY))
    connection = sqlite3.connect(path, timeout=LOCK_SECONDS, isolation_level=None)
    try:
        # The journal survives a killed process. Waiting for the disk would only guard counts against a power cut.
        connection.execute("PRAGMA synchronous = OFF")
        connection.execute("CREATE TABLE IF NOT EXISTS records (key BLOB PRIMARY KEY, expires REAL, value BLOB)")
        return work(Records(connection, now, was_damaged=was_damaged))
    finally:
        connection.close()


def using(folder: str, now: float, work: Callable[[Records], Result]) -> Result:
    """Do some work on the store. A damaged one is started afresh; a busy or full one raises and is left alone."""
    path = os.path.join(folder, FILE_NAME)
    try:
        return _attempt(path, now, work)
    except sqlite3.DatabaseError as error:
        damage = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
        if getattr(error, "sqlite_errorcode", 0) & 0xFF not in damage:
            raise
        from loopwatch.storage import faults

        faults.record(folder, now, f"the working state was damaged and has been started afresh: {error}")
    os.truncate(path, 0)  # Not deleted: other hooks may have it open, and must go on sharing one lock.
    return _attempt(path, now, work, was_damaged=True)


def peek(folder: str, now: float, key: str) -> dict[str, Any]:
    """A record from a store that may be full, read-only or busy. It never waits, and is empty if that fails too."""
    path = os.path.join(folder, FILE_NAME)
    if not os.path.exists(path):
        return {}
    try:
        connection = sqlite3.connect(path, timeout=0)
        try:
            return Records(connection, now).get(key)
        finally:
            connection.close()
    except sqlite3.Error:
        return {}
