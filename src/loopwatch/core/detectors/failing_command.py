"""One command fails again and again."""

from loopwatch.core.detectors.base import FIND_THE_CAUSE, Detector, Finding, Step, tally
from loopwatch.core.observation import SHELL, Observation


class FailingCommand(Detector):
    name = "failing_command"

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        aware = self.settings["progress_aware"]
        if aware and (seen.waits or seen.changes):
            self._forget_what_may_have_changed(seen)
        if seen.kind != SHELL:
            return None
        if not (seen.failed and seen.call.error if aware else seen.call.error):
            if seen.call.error is False:
                self.state.pop(seen.signature, None)
            return None
        earlier = self.state.get(seen.signature)
        unchanged = earlier is None or earlier["result"] == seen.result
        if aware and not unchanged:
            del self.state[seen.signature]
        entry = tally(self.state, seen.signature, steps[-1])
        entry.update(result=seen.result, cut=seen.cut)
        if entry["count"] < self.settings["fail_limit"]:
            return None
        summary = f"`{seen.label}` failed {entry['count']} times" + (" with the same error" if aware else "")
        return Finding(seen.signature, entry["count"], entry["calls"], summary, FIND_THE_CAUSE, seen.error_line)

    def _forget_what_may_have_changed(self, seen: Observation) -> None:
        """A retry after a wait is a poll, and an edit may have changed the part of a failure that was cut."""
        for signature in [key for key, entry in self.state.items() if seen.waits or entry["cut"]]:
            del self.state[signature]
