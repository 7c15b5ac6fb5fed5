"""Chooses the sessions to scan."""

import os
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path, PurePath
from typing import NamedTuple

from loopwatch.forensics.discovery import Source
from loopwatch.forensics.reports import SessionReport

_UNITS = {"h": "hours", "d": "days", "w": "weeks"}


class Filter(NamedTuple):
    """Each test is made as early as it can be, so that a narrow scan reads little."""

    since: datetime | None = None
    project: str | None = None
    model: str | None = None

    def wants_file(self, path: Path) -> bool:
        try:
            return self.since is None or path.stat().st_mtime >= self.since.timestamp()
        except OSError:
            return True  # Reading it says what is wrong.

    def wants_source(self, source: Source) -> bool:
        if self.project is None:
            return True
        folder, cwd = os.path.expanduser(self.project), source.main.head.cwd
        if cwd and any(PurePath(cwd).is_relative_to(spell(folder)) for spell in (os.path.abspath, os.path.realpath)):
            return True
        is_name = not os.path.isabs(folder) and not folder.startswith(".")
        return is_name and folder.rstrip("/\\").casefold() in (cwd or str(source.main.path)).casefold()

    def wants_session(self, report: SessionReport) -> bool:
        recent = self.since is None or report.ended is None or report.ended >= self.since
        return recent and any(map(self.wants_model, [report.model, *report.by_model]))

    def wants_model(self, model: str) -> bool:
        return (self.model or "").casefold() in model.casefold()


def parse_since(text: str) -> datetime:
    """An age such as 7d, or an ISO date or time, which is local unless it says otherwise."""
    if age := re.fullmatch(r"(\d{1,4}) ?(h|d|w)(?:ours?|ays?|eeks?)?", text.strip().lower()):
        return datetime.now(UTC) - timedelta(**{_UNITS[age[2]]: int(age[1])})
    return datetime.fromisoformat(text.strip()).astimezone()
