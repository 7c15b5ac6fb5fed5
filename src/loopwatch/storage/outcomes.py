"""What became of each loop. A line is added whenever that changes, and the latest line about a loop decides."""

import os
from collections.abc import Iterator

from loopwatch.core.outcomes import OUTCOMES, Outcome, abandoned
from loopwatch.storage import journal
from loopwatch.storage.activity import SILENT_SECONDS

FILE_NAME = "outcomes.jsonl"
VERSION = 1
_FIELDS: journal.Fields = {
    "loop": str,
    "name": str | None,
    "reason": str,
    "repeats": int,
    "calls_after": int,
    "final": bool,
}


def add(folder: str, loop_id: str, outcome: Outcome, now: float) -> None:
    row = {"version": VERSION, "time": now, "loop": loop_id, **outcome._asdict()}
    journal.append(os.path.join(folder, FILE_NAME), row)


def read(folder: str, now: float) -> Iterator[tuple[str, Outcome] | None]:
    """Each line's loop and outcome, oldest first, and None for each damaged line."""
    for row in journal.read(os.path.join(folder, FILE_NAME), _FIELDS):
        if row is None or row["name"] not in (None, *OUTCOMES):
            yield None
            continue
        outcome = Outcome(*(row[field] for field in Outcome._fields))
        yield row["loop"], abandoned(outcome) if now - row["time"] > SILENT_SECONDS else outcome
