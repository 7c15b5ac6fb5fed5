"""What went wrong inside a hook, kept for `doctor`. Nothing here may raise."""

import os
from contextlib import suppress
from typing import NotRequired, TypedDict, cast

from loopwatch.core.hashing import digest
from loopwatch.core.safe_text import excerpt
from loopwatch.storage import journal
from loopwatch.storage.folders import open_private

FILE_NAME = "faults.jsonl"
_MOST_BYTES = 200_000
_MARK_SECONDS = 30 * 86_400


class Fault(TypedDict):
    version: int
    time: float
    client: str
    message: str
    sink: NotRequired[str]  # Set when an alert could not be delivered.


def describe(error: BaseException) -> str:
    """An error and the line that raised it."""
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    where = f" ({os.path.basename(trace.tb_frame.f_code.co_filename)}:{trace.tb_lineno})" if trace else ""
    return f"{type(error).__name__}: {error}{where}"


def record(folder: str, now: float, message: str, client: str = "") -> None:
    _add(folder, Fault(version=1, time=now, client=client, message=excerpt(message, 300)))


def record_undelivered(folder: str, now: float, sink: str, reason: str) -> None:
    message = excerpt(f"an alert did not reach {sink}: {reason}", 300)
    _add(folder, Fault(version=1, time=now, client="", message=message, sink=sink))


def _add(folder: str, fault: Fault) -> None:
    path = os.path.join(folder, FILE_NAME)
    with suppress(OSError):
        if os.path.exists(path) and os.path.getsize(path) > _MOST_BYTES:
            os.replace(path, path + ".old")
        journal.append(path, fault)


def recent(folder: str, most: int = 20) -> list[Fault]:
    """The latest faults, oldest first."""
    with suppress(OSError):
        rows = journal.read(os.path.join(folder, FILE_NAME), {"client": str, "message": str})
        return [cast(Fault, row) for row in rows if row][-most:]
    return []


def is_first(folder: str, session_id: str, now: float) -> bool:
    """True once for each session. The mark is an empty file, since the store may be what is broken."""
    from tempfile import gettempdir

    name = f"loopwatch-told-{digest(folder + session_id)}"
    with suppress(OSError):
        for old in os.scandir(folder):
            if old.name.startswith("loopwatch-told-") and old.stat().st_mtime < now - _MARK_SECONDS:
                os.remove(old)
    for place in (folder, None):
        try:
            path = os.path.join(place or gettempdir(), name)
            if os.path.exists(path):
                return False
            os.close(open_private(path, os.O_EXCL))
            return True
        except OSError:
            continue
    return False
