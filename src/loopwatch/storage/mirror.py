"""Records that must outlive a fault in the store. Each is kept there, and again in a small file of its own.

A record's `revision` goes up each time that it is saved, and the higher one is read. So work goes on from the files
while the store is locked, and the store catches up afterwards or after it was damaged. The files have no lock: while
they stand in for the store, two hooks at the same instant may count as one.
"""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from loopwatch.core.hashing import digest
from loopwatch.storage import store
from loopwatch.storage.folders import open_private

FOLDER_NAME = "contracts"


class Mirror:
    """`records` is None while the store cannot be used."""

    def __init__(self, state_folder: str, records: store.Records | None, now: float) -> None:
        self.folder = os.path.join(state_folder, FOLDER_NAME)
        self.records = records
        self.now = now
        self.restored: set[str] = set()  # The keys that the store had lost, and a file still had.
        self.lost: set[str] = set()  # The keys that the store had lost, and whose file was damaged too.
        self._state_folder = state_folder

    def get(self, key: str) -> dict[str, Any]:
        stored = self.records.get(key) if self.records else store.peek(self._state_folder, self.now, key)
        try:
            with open(self._path(key), "rb") as file:
                expires, copy = json.loads(file.read())
            is_newer = not stored or copy["revision"] > stored.get("revision", 0)
            if not is_newer or expires <= self.now:
                return stored
        except OSError:
            return stored
        except (ValueError, TypeError, LookupError):
            if not stored:
                self.lost.add(key)
            return stored
        if not stored and copy["revision"]:
            self.restored.add(key)
        return dict(copy)

    def put(self, key: str, value: Mapping[str, Any], seconds: float = store.KEEP_SECONDS) -> None:
        """With `records`, this must be called in a transaction. The file is written once that has been saved."""
        revision = value.get("revision", 0)
        # A record that was begun without the store stays at 0, so that it never hides one that the store has.
        record = {**value, "revision": revision + 1 if self.records or revision else 0}
        content = json.dumps([self.now + seconds, record], separators=(",", ":")).encode()
        if self.records:
            self.records.put(key, record, seconds)
            self.records.after_commit(lambda: replace_quietly(self._path(key), content))
        else:
            replace_quietly(self._path(key), content)

    def can_write(self) -> bool:
        return replace_quietly(self._path("probe"), bytes(8192))

    def delete_expired(self) -> None:
        with suppress(OSError), os.scandir(self.folder) as entries:
            for entry in entries:
                is_record = entry.name.endswith(".json")
                if entry.stat().st_mtime < self.now - (store.KEEP_SECONDS if is_record else 7 * store.DAY):
                    os.remove(entry)

    def _path(self, key: str) -> str:
        return os.path.join(self.folder, f"{digest(key)}.json")


def replace_quietly(path: str, content: bytes) -> bool:
    """Write a file whole or not at all, and say which."""
    draft = f"{path}.{os.getpid()}"
    try:
        with open(draft, "wb", opener=open_private) as file:
            file.write(content)
        os.replace(draft, path)
    except OSError:
        with suppress(OSError):
            os.remove(draft)
        return False
    return True
