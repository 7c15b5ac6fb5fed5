"""The same thing fails again and again."""

from typing import Any, ClassVar

from loopwatch.core.detectors.base import FIND_THE_CAUSE, Detector, Finding, Setting, tally
from loopwatch.core.hashing import digest
from loopwatch.core.observation import EDIT, SHELL, Observation
from loopwatch.core.state import Step


class FailingCommand(Detector):
    """One command fails again and again."""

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


_MOST_AIMS = 10
_FAILED_EDIT_ADVICE = (
    "Sending it again will not help. Reread the error and that part of the file, name the root cause, then make "
    "one deliberate edit that matches the file exactly, or ask the user."
)


class FailedEdit(Detector):
    """Edits of one file are refused again and again."""

    name = "failed_edit"
    options: ClassVar = {
        "file_limit": Setting(5, "Refusals running of any edits of one file. The same edit needs only `fail_limit`."),
    }

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        if seen.kind != EDIT:
            return None
        path = seen.paths[0]
        if not seen.failed:
            for changed in seen.paths:
                self.state.pop(changed, None)
            return None
        if path in self.state and self.state[path]["calls"][-1] < steps[0].number:
            del self.state[path]
        entry = tally(self.state, path, steps[-1])
        # The same edit is one that aims at the same lines, however they are indented and whatever replaces them.
        change = seen.edits[0]
        target = change.old_lines if change.before else change.new_lines
        lines = [*map(str, sorted(target)[:_MOST_AIMS])] or [change.before or change.after]
        aims = entry.setdefault("aims", {})
        same = sorted(tally(aims, line, steps[-1])["count"] for line in lines)[len(lines) // 2]
        limit = self.settings["fail_limit"]
        if same < limit and entry["count"] < max(self.option["file_limit"], limit):
            return None
        summary = f"an edit of `{seen.show(path)}` was refused {entry['count']} times"
        return Finding(path, entry["count"], entry["calls"], summary, _FAILED_EDIT_ADVICE, seen.error_line)


class SameFailure(Detector):
    """One failure comes back however the call is spelled, whatever was patched, and whether or not a pipe hides it."""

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


_ERROR_STREAK_ADVICE = (
    "Check that the tool works at all, and that you are calling it correctly. Reread the errors, name the root "
    "cause, then make one deliberate change, or ask the user."
)


class ErrorStreak(Detector):
    """One tool fails every time, whatever it is asked."""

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
        return Finding(step.tool, entry["count"], entry["calls"], summary, _ERROR_STREAK_ADVICE, seen.error_line)
