"""What `diagnose` reports. `--json` prints these as they are."""

from typing import Literal

from pydantic import BaseModel

from loopwatch.forensics.reports import LoopReport

MOST_EXAMPLES = 3

Cause = Literal["emitted_twice", "leaked_tool_calls", "threshold_too_low"]
Result = Literal["found", "ruled_out", "unknown"]
Verdict = Cause | Literal["repetition_collapse", "tool_loop", "healthy", "inconclusive"]


class Finding(BaseModel):
    """The outcome of one test."""

    cause: Cause
    result: Result
    evidence: list[str]


class Diagnosis(BaseModel):
    format_version: Literal[1] = 1
    path: str
    id: str
    client: str
    client_version: str
    model: str
    verdict: Verdict
    explanation: str
    symptoms: list[str]
    loops: list[LoopReport]
    tests: list[Finding]
    warnings: list[str]
