"""Files of JSON lines that only grow. A damaged line costs only itself."""

import json
import os
from collections.abc import Iterator
from typing import Any

from loopwatch.storage.folders import open_private


def append(path: str, row: dict[str, Any]) -> None:
    with open(path, "a+b", buffering=0, opener=open_private) as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
        last_line_is_cut_off = file.read(1) not in (b"", b"\n")
        start = b"\n" if last_line_is_cut_off else b""
        file.write(start + json.dumps(row).encode() + b"\n")


def read(path: str) -> Iterator[dict[str, Any] | None]:
    """Each row, and None for each line that is not one."""
    if not os.path.exists(path):
        return
    with open(path, "rb") as file:
        for line in filter(bytes.strip, file):
            try:
                row = json.loads(line)
            except ValueError:
                row = None
            yield row if isinstance(row, dict) else None
