"""What the trials of each arm came to."""

import math
from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, computed_field

from loopwatch.core.events import Call, Event
from loopwatch.experiments.client import ClientReport
from loopwatch.forensics.reports import SessionReport
from loopwatch.forensics.wording import counted

# An arm with loopwatch is nudged only once it loops, so its effect shows in what happens after that point.
STUCK_AFTER_CALLS = 3
_FEWEST_CALLS_IN_TIME = 10
_STALLED_SHARE = 0.25  # Of the trial's time.
_Z_95 = 1.96

TrialVerdict = Literal["ok", "recovered", "stuck", "denied", "error"]


class Trial(BaseModel):
    verdict: TrialVerdict
    calls: int = 0
    loop: str = ""
    hit_limit: bool = False
    denied_calls: int = 0
    error: str = ""
    seconds: float = 0
    cost_usd: float | None = None  # The client's own estimate.
    log: str | None = None  # Where it was saved.

    def __str__(self) -> str:
        figures = [f"calls: {self.calls}"]
        if self.denied_calls:
            figures.append(f"denied: {self.denied_calls}")
        figures.append(f"{self.seconds:.0f} s")
        if self.hit_limit:
            figures.append("cut off at the limit")
        return " ".join(filter(None, (f"{self.verdict} ({', '.join(figures)})", self.loop, self.error, self.log)))


class Rate(BaseModel):
    """`count` of `of` trials, with the 95% Wilson interval, which stays honest for a handful of trials."""

    count: int
    of: int
    low: float
    high: float

    @classmethod
    def measured(cls, count: int, of: int) -> "Rate":
        scale = of + _Z_95**2
        middle = (count + _Z_95**2 / 2) / scale
        spread = _Z_95 / scale * math.sqrt(count * (of - count) / of + _Z_95**2 / 4)
        return cls(count=count, of=of, low=abs(round(middle - spread, 3)), high=round(middle + spread, 3))

    def __str__(self) -> str:
        return f"{self.count} of {self.of} ({self.low:.0%} to {self.high:.0%})"


class ArmResult(BaseModel):
    name: str
    model: str
    endpoint: str
    loopwatch: bool
    skipped: str = ""  # The preflight's error.
    trials: list[Trial] = []

    @computed_field  # type: ignore[prop-decorator]
    @property
    def looped(self) -> Rate | None:
        return self._rate("recovered", "stuck")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def stuck(self) -> Rate | None:
        return self._rate("stuck")

    def _rate(self, *verdicts: TrialVerdict) -> Rate | None:
        scored = [trial.verdict for trial in self.trials if trial.verdict not in ("denied", "error")]
        return Rate.measured(sum(verdict in verdicts for verdict in scored), len(scored)) if scored else None


def verdict(report: SessionReport, client_report: ClientReport) -> TrialVerdict:
    """A trial that was not free to loop is not counted as one that did not."""
    if client_report.denied_calls and 2 * client_report.denied_calls >= report.calls:
        return "denied"
    if any(loop.last_call - loop.alert_call >= STUCK_AFTER_CALLS for loop in report.loops):
        return "stuck"
    last_loops = [loop for loop in report.loops if loop.last_call >= report.calls]
    if client_report.error and (last_loops or not report.loops):
        return "error"  # What the model would have done next is unknown.
    if any(client_report.hit_limit or loop.kind == "text" for loop in last_loops):
        return "stuck"
    if report.loops:
        return "recovered"
    return "error" if client_report.hit_limit and not report.calls else "ok"


def stall(events: Iterable[Event], deadline: float, timeout: float) -> str:
    """Why a trial that ran out of time was not free to loop, or "" if it was busy to the end."""
    ends = [event.at or 0 for event in events if isinstance(event, Call) and not event.refused]
    ends = [end for end in ends if end < deadline]  # Ending the client also ends a command that hangs.
    if len(ends) < _FEWEST_CALLS_IN_TIME:
        return f"the time ran out after {counted(len(ends), 'call')}"
    idle = deadline - max(ends)
    return f"no call ended in the last {idle:.0f} s" if idle > _STALLED_SHARE * timeout else ""
