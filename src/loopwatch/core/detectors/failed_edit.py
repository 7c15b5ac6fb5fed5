"""Edits of one file are refused again and again."""

from typing import ClassVar

from loopwatch.core.detectors.base import Detector, Finding, Setting, Step, tally
from loopwatch.core.observation import EDIT, Observation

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
            for key in [key for key in self.state if key.partition("\0")[0] in seen.paths]:
                del self.state[key]
            return None
        # The same edit is one that aims at the same lines, however they are indented and whatever replaces them.
        change = seen.edits[0]
        target = sum(change.old_lines) or change.before or change.after
        same = tally(self.state, f"{path}\0{target}", steps[-1])
        entry = tally(self.state, path, steps[-1])
        limit = self.settings["fail_limit"]
        if same["count"] < limit and entry["count"] < max(self.option["file_limit"], limit):
            return None
        summary = f"`{seen.label}` was refused {entry['count']} times"
        return Finding(path, entry["count"], entry["calls"], summary, _ADVICE, seen.error_line)
