"""Alerts that the person has marked as wrong. They are kept in a file, since the store expires and may be reset."""

import os
from typing import TypedDict, cast

FILE_NAME = "dismissals.jsonl"
VERSION = 1
_FIELDS = {"alert": str, "loop": str, "project": str, "pattern": str, "detector": str, "summary": str, "undone": bool}


class Dismissal(TypedDict):
    """One line of the file. The latest line about an alert decides."""

    version: int
    time: float
    alert: str  # The alert's id.
    loop: str  # Its `loop_id`.
    project: str
    pattern: str  # What is silenced. Empty for an alert that was recorded without one.
    detector: str
    summary: str
    undone: bool


def add(folder: str, dismissal: Dismissal) -> None:
    from loopwatch.storage import journal

    journal.append(os.path.join(folder, FILE_NAME), dismissal)


def standing(folder: str) -> list[Dismissal]:
    """The dismissals that have not been undone, oldest first."""
    path = os.path.join(folder, FILE_NAME)
    if not os.path.isfile(path):
        return []
    from loopwatch.storage import journal  # Every hook asks, and most people have dismissed nothing.

    latest = {row["alert"]: cast(Dismissal, row) for row in journal.read(path, _FIELDS) if row}
    return sorted((row for row in latest.values() if not row["undone"]), key=lambda row: row["time"])


def patterns(folder: str, project: str) -> frozenset[str]:
    """The causes and patterns that are silenced in one project."""
    return frozenset(row["pattern"] for row in standing(folder) if row["project"] == project and row["pattern"])
