"""Reads the end of a session log that is still being written, at a cost that does not grow with the log."""

import json
import os
from collections.abc import Iterator
from typing import Any

from loopwatch.core.bounded import remember
from loopwatch.core.hashing import digest

Offsets = dict[str, int]  # How far each log has been read, by a hash of its path.

MOST_BYTES = 256 * 1024
_MOST_LOGS = 50


def _size(path: Any) -> int:
    return os.path.getsize(path) if isinstance(path, str) and os.path.isfile(path) else 0


def lines_from(path: Any, offset: int = 0, most: int = MOST_BYTES) -> tuple[list[bytes], int]:
    """The whole lines after `offset`, within the last `most` bytes, and where they end. A missing log has none."""
    size = _size(path)
    if size <= offset:
        return [], size
    start = max(offset, size - most)
    try:
        with open(path, "rb") as file:
            file.seek(start)
            data = file.read(size - start)
    except OSError:
        return [], offset
    *lines, unfinished = data.split(b"\n")
    if start > offset:
        lines = lines[1:]  # The first one has lost its beginning.
    return lines, start + len(data) - len(unfinished)


def new_lines(path: Any, offsets: Offsets) -> list[bytes]:
    """The lines written since the last call with these `offsets`."""
    lines, end = lines_from(path, offsets.get(digest(str(path)), 0))
    remember(offsets, digest(str(path)), end, _MOST_LOGS)
    return lines


def skip_to_end(path: Any, offsets: Offsets) -> None:
    """Count all that the log holds as read, such as the old turns of a resumed session."""
    remember(offsets, digest(str(path)), _size(path), _MOST_LOGS)


def newest_first(lines: list[bytes], *clues: bytes) -> Iterator[dict[str, Any]]:
    """The rows whose line holds one of the clues. Only those are decoded, and only as far as they are asked for."""
    for line in reversed(lines):
        if any(clue in line for clue in clues):
            try:
                row = json.loads(line)
            except ValueError:
                continue
            if isinstance(row, dict):
                yield row
