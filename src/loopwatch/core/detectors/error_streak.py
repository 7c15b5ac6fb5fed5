"""One tool fails every time, whatever it is asked."""

from typing import ClassVar

from loopwatch.core.detectors.base import Detector, Finding, Setting, tally
from loopwatch.core.observation import Observation
from loopwatch.core.state import Step

_ADVICE = (
    "Check that the tool works at all, and that you are calling it correctly. Reread the errors, name the root "
    "cause, then make one deliberate change, or ask the user."
)


class ErrorStreak(Detector):
    name = "error_streak"
    options: ClassVar = {"limit": Setting(10, "Failures of one tool with no success of it between them.")}

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        step = steps[-1]
        if seen.waits or (step.new_change and not step.failed):
            self.state.clear()  # Fixing and retesting is judged by whether the failure changes.
        if not (seen.failed and seen.call.error):
            self.state.pop(step.tool, None)
            return None
        entry = tally(self.state, step.tool, step)
        if entry["count"] < self.option["limit"]:
            return None
        summary = f"`{step.tool}` failed {entry['count']} times running"
        return Finding(step.tool, entry["count"], entry["calls"], summary, _ADVICE, seen.error_line)
