"""The same call gets the same result, with nothing changed in between."""

from typing import ClassVar

from loopwatch.core.detectors.base import USE_WHAT_YOU_HAVE, Detector, Finding, Setting, rounds, tally
from loopwatch.core.observation import EDIT, SHELL, Observation
from loopwatch.core.state import Step

_MOST_CALLS_BETWEEN = 10


class IdenticalCalls(Detector):
    name = "identical_calls"
    options: ClassVar = {
        "limit": Setting(4, "Identical calls with identical results, close together."),
        "consecutive_limit": Setting(3, "The same, with no other call between them."),
    }

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        step = steps[-1]
        if seen.waits or step.new_change:
            self.state.clear()
        has_own_rule = step.patient or (seen.failed and (seen.kind == EDIT or (seen.kind == SHELL and seen.call.error)))
        earlier = self.state.get(step.signature)
        if earlier:
            recent = earlier["calls"][-1] >= steps[-_MOST_CALLS_BETWEEN - 2 :][0].number
            if has_own_rule or not recent or not step.stale or earlier["result"] != step.result:
                del self.state[step.signature]
        if has_own_rule:
            return None
        entry = tally(self.state, step.signature, step)
        entry["result"] = step.result
        running = self.option["consecutive_limit"]
        last = steps[-running:]
        consecutive = entry["calls"][-running:] == [step.number for step in last] and rounds(last) == running
        if entry["count"] < self.option["limit"] and not consecutive:
            return None
        summary = f"`{step.label}` gave the same result {entry['count']} times"
        return Finding(step.signature, entry["count"], entry["calls"], summary, USE_WHAT_YOU_HAVE, seen.error_line)

    def on_compact(self) -> None:
        self.state.clear()
