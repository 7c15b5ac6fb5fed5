"""Past alerts, a line of JSON each. They are kept apart from the working state, and never expire."""

import os
from typing import Any

from loopwatch.core.alerts import Alert
from loopwatch.storage import journal

FILE_NAME = "history.jsonl"
VERSION = 1
_REQUIRED = {"time": float | int, "project": str, "session": str, "detector": str, "action": str, "summary": str}


def entry(alert: Alert, *, now: float, client: str, project: str, session: str, agent_name: str) -> dict[str, Any]:
    where = {"client": client, "project": project, "session": session, "agent_name": agent_name}
    evidence = [{"call": number, "label": label} for number, label in alert.evidence]
    return {"version": VERSION, "time": now, **where, **alert._asdict(), "evidence": evidence}


def add(folder: str, row: dict[str, Any]) -> None:
    journal.append(os.path.join(folder, FILE_NAME), row)


def read(folder: str) -> tuple[list[dict[str, Any]], int]:
    """The alerts, oldest first, and the number of lines that could not be read."""
    rows = list(journal.read(os.path.join(folder, FILE_NAME)))
    alerts = [row for row in rows if row and all(isinstance(row.get(key), kind) for key, kind in _REQUIRED.items())]
    return alerts, len(rows) - len(alerts)
