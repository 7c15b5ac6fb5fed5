"""Edits of one file are refused again and again."""

from typing import ClassVar

from loopwatch.core.detectors.base import Detector, Finding, Setting, tally
from loopwatch.core.observation import EDIT, Observation
from loopwatch.core.state import Step

_MOST_LINES = 10
_ADVICE = (
    "Sending it again will not help. Reread the error and that part of the file, name the root cause, then make "
    "one deliberate edit that matches the file exactly, or ask the user."
)


class FailedEdit(Detector):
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
        lines = [*map(str, sorted(target)[:_MOST_LINES])] or [change.before or change.after]
        aims = entry.setdefault("aims", {})
        same = sorted(tally(aims, line, steps[-1])["count"] for line in lines)[len(lines) // 2]
        limit = self.settings["fail_limit"]
        if same < limit and entry["count"] < max(self.option["file_limit"], limit):
            return None
        summary = f"an edit of `{seen.show(path)}` was refused {entry['count']} times"
        return Finding(path, entry["count"], entry["calls"], summary, _ADVICE, seen.error_line)
