"""What `scan` and `score` report. `--json` prints these as they are."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

UNKNOWN_MODEL = "unknown"

Verdict = Literal["loop", "suspect", "ok"]


class Cost(BaseModel):
    """Time and tokens are 0 where the log has none."""

    calls: int = 0
    seconds: float = 0
    tokens: int = 0

    @classmethod
    def of(cls, parts: Iterable["Cost"]) -> "Cost":
        parts = list(parts)
        return cls(
            calls=sum(part.calls for part in parts),
            seconds=round(sum(part.seconds for part in parts), 3),
            tokens=sum(part.tokens for part in parts),
        )


class LoopReport(BaseModel):
    kind: Literal["tool", "text"]
    detector: str
    summary: str
    agent_id: str | None
    model: str
    first_call: int
    last_call: int
    alert_call: int  # For a text loop, the number of calls before the text.
    evidence: list[int]  # The calls that the first alert counted.
    toast: str
    note: str
    cost: Cost = Cost()


class ModelShare(BaseModel):
    """One model's part in one session."""

    loops: int = 0
    aborts: int = 0
    think_run: int = 0
    reps: int = 0
    total: Cost = Cost()
    in_loops: Cost = Cost()


class SessionReport(BaseModel):
    path: str
    id: str
    client: str
    client_version: str
    model: str  # The one that gave most of the main agent's responses.
    project: str
    started: datetime | None
    ended: datetime | None
    calls: int
    failed_calls: int
    refused_calls: int  # Denied or interrupted. They are not among the failed calls.
    subagents: int
    loops: list[LoopReport]
    aborts: list[str]
    think_run: int
    reps: int
    period: int
    repeated_text: str
    intent: int
    identical_calls: int  # The most calls in a row with one tool and one set of arguments.
    verdict: Verdict
    total: Cost
    in_loops: Cost
    by_model: dict[str, ModelShare]


class ModelReport(BaseModel):
    model: str
    sessions: int
    looping_sessions: int
    loops: int
    aborts: int
    think_run_max: int
    think_run_p95: int
    reps_max: int
    total: Cost
    in_loops: Cost


class Skipped(BaseModel):
    path: str
    reason: str
    line: int | None
    rows: int  # 0 for a whole file.


class ScanReport(BaseModel):
    format_version: Literal[1] = 1
    sessions: list[SessionReport]
    models: list[ModelReport]
    skipped: list[Skipped]

    @property
    def looping(self) -> list[SessionReport]:
        """The worst first."""
        looping = [session for session in self.sessions if session.loops or session.verdict == "loop"]
        return sorted(looping, key=lambda s: (s.in_loops.calls, s.in_loops.tokens, s.reps), reverse=True)
