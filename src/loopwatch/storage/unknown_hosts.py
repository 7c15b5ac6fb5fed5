"""The programs that have run our hooks with payloads of their own, kept for `doctor`. Nothing here may raise.

Each has a small file that holds its name. The file's time says when the program last ran a hook.
"""

import os
from contextlib import suppress

from loopwatch.core.hashing import digest
from loopwatch.core.safe_text import excerpt
from loopwatch.storage.folders import open_private

FOLDER_NAME = "unknown-hosts"
_MOST_HOSTS = 10


def note(state_folder: str, name: str) -> None:
    folder = os.path.join(state_folder, FOLDER_NAME)
    with suppress(OSError):
        os.makedirs(state_folder, 0o700, exist_ok=True)  # Or it would be made as a parent, open to all.
        with open(os.path.join(folder, digest(name)), "w", encoding="utf-8", opener=open_private) as file:
            file.write(excerpt(name, 200))
        for entry in _newest_first(folder)[_MOST_HOSTS:]:
            os.remove(entry)


def seen_since(state_folder: str, since: float) -> list[str]:
    names = []
    with suppress(OSError):
        for entry in _newest_first(os.path.join(state_folder, FOLDER_NAME)):
            if entry.stat().st_mtime > since:
                with open(entry, encoding="utf-8", errors="replace") as file:
                    names.append(file.read(200))
    return names


def _newest_first(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return sorted(entries, key=lambda entry: entry.stat().st_mtime, reverse=True)
