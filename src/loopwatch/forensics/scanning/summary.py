"""Sums the scanned sessions up by model."""

import math
from collections.abc import Iterable

from loopwatch.forensics.reports import Cost, ModelReport, ModelShare, ScanReport, SessionReport, Skipped
from loopwatch.forensics.rows import Skip
from loopwatch.forensics.scanning.filters import Filter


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
