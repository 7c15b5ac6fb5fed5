"""The agent runs commands that do nothing, in place of working or ending its turn."""

from typing import ClassVar

from loopwatch.core.detectors.base import Detector, Finding, Setting, tally
from loopwatch.core.observation import Observation
from loopwatch.core.state import Step

_ADVICE = "If you are finished or waiting for something, say so and end your turn. Otherwise take the next real step."


class NoOp(Detector):
    name = "no_op"
    options: ClassVar = {"limit": Setting(4, "Commands running, such as `true` or a bare `echo`, that do nothing.")}

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        if not seen.no_op:
            if not seen.polls or seen.waits or steps[-1].new_lines:
                self.state.clear()
            return None
        entry = tally(self.state, "", steps[-1])
        if entry["count"] < self.option["limit"]:
            return None
        summary = f"{entry['count']} commands running did nothing, such as `{seen.label}`"
        return Finding("", entry["count"], entry["calls"], summary, _ADVICE)
