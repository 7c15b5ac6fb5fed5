"""Is the guard's threshold too low? It is if the model's other sessions often get about as far as this one did."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from loopwatch.forensics.analysis.scores import LOOP_REPS, SUSPECT_THINK_RUN
from loopwatch.forensics.diagnosis.report import CauseTest, Result
from loopwatch.forensics.reports import SessionReport
from loopwatch.forensics.scanning.summary import p95
from loopwatch.forensics.wording import counted

_FEWEST_REPEATS = 3
_NEAR_THRESHOLD = 0.75  # A guard ends the sessions that reach its threshold, so healthy ones can only come close.
_NEAR_SESSION = 0.5
_OFTEN = 0.2
_FEW_SESSIONS = 5


class _Measure(NamedTuple):
    name: str
    of: Callable[[SessionReport], int]
    threshold: int


def check_threshold(session: SessionReport, baseline: list[SessionReport] | None) -> tuple[CauseTest, list[str]]:
    """The finding, and warnings about the baseline."""
    healthy, warnings = _comparable(session, baseline or [])
    measures = list(_tripped(session))
    result: Result = "unknown"
    if session.verdict == "ok":
        result, lines = "ruled_out", ["No guard or detector was set off."]
    elif baseline is None:
        lines = ["No baseline. Name healthy sessions of this model with --baseline PATH."]
    elif not healthy:
        lines = ["The baseline holds no other session that ran without an abort."]
    elif not measures:
        lines = ["The log does not show what set the guard off."]
    else:
        compared = [_compare(measure, session, healthy) for measure in measures]
        lines = [line for _, line in compared]
        if healthy[0].model == session.model:
            result = "found" if all(usual for usual, _ in compared) else "ruled_out"
    return CauseTest(cause="threshold_too_low", result=result, evidence=lines), warnings


def _comparable(session: SessionReport, baseline: list[SessionReport]) -> tuple[list[SessionReport], list[str]]:
    """The sessions to compare with: those of the same model if there are any."""
    healthy = [
        other for other in baseline if not other.aborts and (other.calls or other.think_run or other.total.tokens)
    ]
    own = [other for other in healthy if other.model == session.model]
    warnings = []
    if models := ", ".join(sorted({other.model for other in healthy} - {session.model})):
        warnings.append(
            f"Left out of the baseline: {counted(len(healthy) - len(own), 'session')} of another model ({models})."
            if own
            else f"The baseline is from another model ({models}), so it says little about {session.model}."
        )
    healthy = own or healthy
    if clients := ", ".join(sorted(set(map(client_title, healthy)) - {client_title(session)})):
        warnings.append(f"The baseline has sessions from another client or version ({clients}).")
    if 0 < len(healthy) < _FEW_SESSIONS:
        warnings.append(f"The baseline has only {counted(len(healthy), 'session')}.")
    return healthy, warnings


def client_title(session: SessionReport) -> str:
    return f"{session.client} {session.client_version}".strip()


def _tripped(session: SessionReport) -> Iterator[_Measure]:
    """The measures that may have set a guard off. Another guard's threshold is at most what the session reached."""
    guarded = bool(session.aborts) or any(loop.kind == "text" for loop in session.loops)
    detectors = {loop.detector for loop in session.loops if loop.kind == "tool" or session.reps < _FEWEST_REPEATS}
    repeats = session.reps >= (_FEWEST_REPEATS if guarded else LOOP_REPS)
    streak = session.identical_calls >= _FEWEST_REPEATS and bool(session.aborts)
    if repeats:
        yield _Measure("Copies of one text", lambda other: other.reps, min(session.reps, LOOP_REPS))
    if streak:
        yield _Measure("Identical calls in a row", lambda other: other.identical_calls, session.identical_calls)
    elif detectors:
        name = f"Calls in the longest {' or '.join(sorted(detectors))} loop"
        yield _Measure(name, lambda other: _longest_loop(other, detectors), 1)
    elif not repeats and session.think_run >= (_FEWEST_REPEATS if session.aborts else SUSPECT_THINK_RUN):
        yield _Measure(
            "Thinking blocks in a row", lambda other: other.think_run, min(session.think_run, SUSPECT_THINK_RUN)
        )


def _longest_loop(session: SessionReport, detectors: set[str]) -> int:
    return max((max(loop.cost.calls, 1) for loop in session.loops if loop.detector in detectors), default=0)


def _compare(measure: _Measure, session: SessionReport, healthy: list[SessionReport]) -> tuple[bool, str]:
    """Whether this session is usual for the model, and the figures."""
    own, values = measure.of(session), list(map(measure.of, healthy))
    near = sum(value >= max(_NEAR_THRESHOLD * measure.threshold, _NEAR_SESSION * own) for value in values)
    line = f"{measure.name}: {own} here; p95 {p95(values)} and max {max(values)} in the baseline, "
    line += f"where {near} of {counted(len(values), 'session')} came close."
    return near >= max(_OFTEN * len(values), min(2, len(values))), line
