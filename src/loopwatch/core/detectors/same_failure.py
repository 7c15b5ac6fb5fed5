"""One failure comes back however the call is spelled, whatever was patched, and whether or not a pipe hides it."""

from typing import Any, ClassVar

from loopwatch.core.detectors.base import FIND_THE_CAUSE, Detector, Finding, Setting, tally
from loopwatch.core.observation import EDIT, SHELL, Observation
from loopwatch.core.state import Step


class SameFailure(Detector):
    name = "same_failure"
    options: ClassVar = {"limit": Setting(4, "Times that one failure comes back. Never lower than `fail_limit`.")}

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        for result in [result for result, entry in self.state.items() if self._is_over(result, entry, seen, steps)]:
            del self.state[result]
        # A failure that prints nothing is like any other such failure, and says nothing of its cause.
        if not seen.failed or seen.kind == EDIT or not seen.lines or seen.waits:
            return None
        entry = tally(self.state, seen.result, steps[-1])
        spellings = [*dict.fromkeys([*entry.get("spellings", []), seen.signature])][-8:]
        entry.update(spellings=spellings, cut=seen.cut or seen.kind != SHELL, last=steps[-1].number)
        one_failing_command = len(spellings) == 1 and seen.kind == SHELL and seen.call.error
        if one_failing_command or entry["count"] < max(self.option["limit"], self.settings["fail_limit"]):
            return None
        summary = f"the same failure came back {entry['count']} times, last from `{seen.label}`"
        return Finding(seen.result, entry["count"], entry["calls"], summary, FIND_THE_CAUSE, seen.error_line)

    @staticmethod
    def _is_over(result: str, entry: dict[str, Any], seen: Observation, steps: list[Step]) -> bool:
        moved_on = seen.signature in entry["spellings"] and seen.result != result
        moved_on = moved_on and not (seen.failed and steps[-1].stale)  # Going back to an earlier failure is not.
        return moved_on or seen.waits or (seen.changes and entry["cut"]) or entry["last"] < steps[0].number
