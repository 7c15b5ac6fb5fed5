"""Chooses the sessions to scan, and sums them up by model."""

import math
import os
import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path, PurePath
from typing import NamedTuple

from loopwatch.forensics.discovery import Source
from loopwatch.forensics.reports import Cost, ModelReport, ModelShare, ScanReport, SessionReport, Skipped
from loopwatch.forensics.rows import Skip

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


def summarise(sessions: Iterable[SessionReport], skipped: Iterable[Skip], wanted: Filter) -> ScanReport:
    chosen = list(filter(wanted.wants_session, sessions))
    shares: dict[str, list[ModelShare]] = {}
    for session in chosen:
        for model, share in session.by_model.items():
            shares.setdefault(model, []).append(share)
    models = [_model(model, parts) for model, parts in sorted(shares.items()) if wanted.wants_model(model)]
    models.sort(key=lambda model: (model.sessions, model.total.calls), reverse=True)
    return ScanReport(sessions=chosen, models=models, skipped=[Skipped(**skip._asdict()) for skip in skipped])


def p95(values: Iterable[int]) -> int:
    """By nearest rank."""
    ordered = sorted(values)
    return ordered[math.ceil(0.95 * len(ordered)) - 1]


def _model(model: str, shares: list[ModelShare]) -> ModelReport:
    return ModelReport(
        model=model,
        sessions=len(shares),
        looping_sessions=sum(share.loops > 0 for share in shares),
        loops=sum(share.loops for share in shares),
        aborts=sum(share.aborts for share in shares),
        think_run_max=max(share.think_run for share in shares),
        think_run_p95=p95(share.think_run for share in shares),
        reps_max=max(share.reps for share in shares),
        total=Cost.of(share.total for share in shares),
        in_loops=Cost.of(share.in_loops for share in shares),
    )
