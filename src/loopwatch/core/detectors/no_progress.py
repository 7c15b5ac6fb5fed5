"""Call after call brings nothing new, in no fixed pattern."""

from typing import ClassVar

from loopwatch.core.detectors.base import USE_WHAT_YOU_HAVE, Detector, Finding, Setting, tally
from loopwatch.core.observation import Observation
from loopwatch.core.state import Step

_DECAY = 0.85
_CALLS_SHOWN = 8  # Earlier ones have all but decayed, and would stretch the loop over healthy work.


class NoProgress(Detector):
    """A score rises with each call that brings no new line, and decays with each call that does."""

    name = "no_progress"
    options: ClassVar = {
        "limit": Setting(4.0, "The score at which it speaks. Each call that brings nothing new adds 1.")
    }

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        step = steps[-1]
        if seen.waits:
            self.state.clear()
        if step.patient:
            return None
        score = self.state.get("score", 0.0)
        if not step.stale:
            self.state["score"] = score * (_DECAY if step.new_lines or step.changes else 1)
            if self.state["score"] < 1:
                self.state.pop("stale", None)
            return None
        counted = self.state.get("stale", {}).get("count", 0)
        entry = tally(self.state, "stale", step)
        if entry["count"] > counted:
            score = self.state["score"] = score + 1
        if score < self.option["limit"]:
            return None
        if len({other.signature for other in steps if other.number in entry["calls"]}) == 1:
            return None  # One call, repeated, has rules and limits of its own.
        summary = f"{entry['count']} recent calls brought nothing new, the last being `{step.label}`"
        return Finding("", entry["count"], entry["calls"][-_CALLS_SHOWN:], summary, USE_WHAT_YOU_HAVE, seen.error_line)

    def on_compact(self) -> None:
        self.state.clear()
