"""What `diagnose` reports. `--json` prints these as they are."""

from typing import Literal

from pydantic import BaseModel

from loopwatch.forensics.reports import LoopReport

MOST_EXAMPLES = 3

OutsideCause = Literal["emitted_twice", "leaked_tool_calls", "threshold_too_low"]
Result = Literal["found", "ruled_out", "unknown"]
DiagnosisVerdict = OutsideCause | Literal["repetition_collapse", "tool_loop", "healthy", "inconclusive"]


class CauseTest(BaseModel):
    """The test for one cause outside the model."""

    cause: OutsideCause
    result: Result
    evidence: list[str]


class Diagnosis(BaseModel):
    format_version: Literal[1] = 1
    path: str
    id: str
    client: str
    client_version: str
    model: str
    verdict: DiagnosisVerdict
    explanation: str
    symptoms: list[str]
    loops: list[LoopReport]
    tests: list[CauseTest]
    warnings: list[str]
