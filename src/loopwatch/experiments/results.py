"""What the trials of each arm came to."""

import math
from typing import Literal

from pydantic import BaseModel, computed_field

from loopwatch.experiments.client import Outcome
from loopwatch.forensics.reports import SessionReport

# An arm with loopwatch is nudged only once it loops, so its effect shows in what happens after that point.
STUCK_AFTER_CALLS = 3
_Z_95 = 1.96

Verdict = Literal["ok", "recovered", "stuck", "denied", "error"]


class Trial(BaseModel):
    verdict: Verdict
    calls: int = 0
    loop: str = ""
    hit_limit: bool = False
    denied_calls: int = 0
    error: str = ""
    seconds: float = 0
    cost_usd: float | None = None  # The client's own estimate.
    log: str | None = None  # Where it was saved.

    def __str__(self) -> str:
        figures = f"calls: {self.calls}" + f", denied: {self.denied_calls}" * bool(self.denied_calls)
        figures += f", {self.seconds:.0f} s" + ", cut off at the limit" * self.hit_limit
        return " ".join(filter(None, (f"{self.verdict} ({figures})", self.loop, self.error, self.log)))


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

    def _rate(self, *verdicts: Verdict) -> Rate | None:
        scored = [trial.verdict for trial in self.trials if trial.verdict not in ("denied", "error")]
        return Rate.measured(sum(verdict in verdicts for verdict in scored), len(scored)) if scored else None


def verdict(report: SessionReport, outcome: Outcome) -> Verdict:
    """A trial that was not free to loop is not counted as one that did not."""
    if outcome.denied_calls and 2 * outcome.denied_calls >= report.calls:
        return "denied"
    cut_off = outcome.hit_limit or bool(outcome.error)
    for loop in report.loops:
        went_on = loop.last_call - loop.alert_call >= STUCK_AFTER_CALLS
        ended_in_it = loop.last_call >= report.calls and (cut_off or loop.kind == "text")
        if went_on or ended_in_it:
            return "stuck"
    if report.loops:
        return "recovered"
    return "error" if outcome.error or (cut_off and not report.calls) else "ok"
