"""The agent spins in place of waiting or ending its turn."""

from typing import ClassVar

from loopwatch.core.detectors.base import FIND_THE_CAUSE, Detector, Finding, Setting, tally
from loopwatch.core.observation import Observation
from loopwatch.core.state import Step

_NO_OP_ADVICE = (
    "If you are finished or waiting for something, say so and end your turn. Otherwise take the next real step."
)


class NoOp(Detector):
    """The agent runs commands that do nothing, in place of working or ending its turn."""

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
        return Finding("", entry["count"], entry["calls"], summary, _NO_OP_ADVICE)


_POLLING_ADVICE = (
    "Wait between checks, or do other work, or end your turn until it finishes. If it is hung, tell the user."
)


class Polling(Detector):
    """A poll spins: it gets the same answer and never waits. Or it waits, for a failure that will not go away."""

    name = "polling"
    options: ClassVar = {
        "limit": Setting(6, "Polls with the same answer and no wait between them."),
        "failing_limit": Setting(20, "Times that a call fails in the same way, however long it waits between them."),
    }

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        step = steps[-1]
        key = step.signature + step.result
        if step.new_lines or step.new_change:
            self.state.clear()
        spins, failures = self.state.setdefault("spins", {}), self.state.setdefault("failures", {})
        if seen.waits:
            spins.clear()
            self.state["waited"] = True
        if seen.failed and self.state.get("waited"):
            entry = tally(failures, key, step)
            if entry["count"] >= self.option["failing_limit"]:
                summary = (
                    f"`{step.label}` failed {entry['count']} times with the same error, and waiting has not helped"
                )
                return Finding(key, entry["count"], entry["calls"], summary, FIND_THE_CAUSE, seen.error_line)
        if not seen.polls or seen.waits:
            return None
        entry = tally(spins, key, step)
        if entry["count"] < self.option["limit"]:
            return None
        summary = f"`{step.label}` was polled {entry['count']} times with no wait and no news"
        return Finding(key, entry["count"], entry["calls"], summary, _POLLING_ADVICE)

    def on_notification(self) -> None:
        self.state.clear()  # Something has finished, so another look is due.
