"""One command fails again and again."""

from loopwatch.core.detectors.base import FIND_THE_CAUSE, Detector, Finding, tally
from loopwatch.core.hashing import digest
from loopwatch.core.observation import SHELL, Observation
from loopwatch.core.state import Step


class FailingCommand(Detector):
    name = "failing_command"

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        aware = self.settings["progress_aware"]
        if aware and (seen.waits or seen.changes):
            self._note_change(seen)
        if seen.kind != SHELL:
            return None
        if not (seen.failed and seen.call.error if aware else seen.call.error):
            if seen.call.error is False:
                self.state.pop(seen.signature, None)
            return None
        earlier = self.state.get(seen.signature)
        if aware and earlier and earlier["result"] != seen.result:
            del self.state[seen.signature]
        entry = tally(self.state, seen.signature, steps[-1])
        # What was masked as noise, such as a line number or a timing, may be what the edit was meant to change.
        doubtful = entry.get("doubtful") or (entry.get("edited") and entry["error"] != digest(seen.error_line))
        entry.update(result=seen.result, cut=seen.cut, error=digest(seen.error_line), edited=False, doubtful=doubtful)
        if entry["count"] < self.settings["fail_limit"] * (2 if doubtful else 1):
            return None
        summary = f"`{seen.label}` failed {entry['count']} times" + (" with the same error" if aware else "")
        return Finding(seen.signature, entry["count"], entry["calls"], summary, FIND_THE_CAUSE, seen.error_line)

    def _note_change(self, seen: Observation) -> None:
        """A retry after a wait is a poll, and an edit may have changed the part of a failure that was cut."""
        for signature, entry in list(self.state.items()):
            if seen.waits or (entry["cut"] and signature != seen.signature):
                del self.state[signature]
            elif signature != seen.signature:
                entry["edited"] = True
