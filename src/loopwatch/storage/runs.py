"""Which run each session belonged to. A client's log does not say, so `scan` asks here."""

import os

from loopwatch.storage import journal

FILE_NAME = "runs.jsonl"
VERSION = 1


def add(folder: str, session_id: str, run: str, now: float) -> None:
    row = {"version": VERSION, "time": now, "session": session_id, "run": run}
    journal.append(os.path.join(folder, FILE_NAME), row)


def names(folder: str) -> dict[str, str]:
    """The name of the run, by session id."""
    rows = journal.read(os.path.join(folder, FILE_NAME), {"session": str, "run": str})
    return {row["session"]: row["run"] for row in rows if row}
