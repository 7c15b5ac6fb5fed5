"""A poll spins: it gets the same answer and never waits."""

from typing import ClassVar

from loopwatch.core.detectors.base import Detector, Finding, Setting, Step, tally
from loopwatch.core.observation import Observation

_ADVICE = "Wait between checks, or do other work, or end your turn until it finishes. If it is hung, tell the user."


class Polling(Detector):
    name = "polling"
    options: ClassVar = {"limit": Setting(6, "Polls with the same answer and no wait between them.")}

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        step = steps[-1]
        if seen.waits or step.new_lines or step.changes:
            self.state.clear()
        if not seen.polls or seen.waits:
            return None
        key = step.signature + step.result
        entry = tally(self.state, key, step)
        if entry["count"] < self.option["limit"]:
            return None
        summary = f"`{step.label}` was polled {entry['count']} times with no wait and no news"
        return Finding(key, entry["count"], entry["calls"], summary, _ADVICE)

    def on_notification(self) -> None:
        self.state.clear()  # Something has finished, so another look is due.
