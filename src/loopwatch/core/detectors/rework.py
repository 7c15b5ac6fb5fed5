"""The agent keeps replacing lines that it has just written."""

from typing import Any

from loopwatch.core.bounded import remember
from loopwatch.core.detectors.base import Detector, Finding, tally
from loopwatch.core.edits import Change
from loopwatch.core.observation import EDIT, READ, Observation
from loopwatch.core.state import Step

_MOST_FILES = 40
_MOST_LINES = 2_000
_ADVICE = (
    "Another small tweak is unlikely to help. Reread the file and the last error, name the root cause, then make "
    "one deliberate change and check it, or ask the user."
)


class Rework(Detector):
    """Each file keeps the lines written in this turn, and the `depth` of those that replaced such a line."""

    name = "rework"

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        step, finding, reworked = steps[-1], None, False
        if seen.kind == EDIT and not seen.failed:
            for path in seen.paths:
                if depth := self._note_edit(path, seen):
                    finding, reworked = self._count_rework(path, depth, seen, step) or finding, True
            self._forget_oldest_lines()
        if self.settings["progress_aware"] and step.new_lines and not reworked and not (seen.failed and seen.edits):
            # Something new came from a command or from another file. Rereading this file shows only its own edits.
            for path, file in self.state.items():
                if seen.kind not in (READ, EDIT) or path not in seen.paths:
                    file.update(depth={}, reworks={})
        return finding

    def _note_edit(self, path: str, seen: Observation) -> int:
        """Remember what a call wrote in one file, and return the depth of its deepest rework."""
        changes = [change for change in seen.edits if change.path == path]
        changed_before = path in self.state
        file = self.state.get(path) or {"lines": [], "depth": {}, "reworks": {}}
        remember(self.state, path, file, _MOST_FILES)
        written = set(file["lines"])
        depths = [self._depth(change, file, written, changed_before) for change in changes]
        for change, depth in zip(changes, depths, strict=True):
            new_lines = change.new_lines - change.old_lines if self.settings["progress_aware"] else change.new_lines
            file["lines"] += new_lines - written
            if depth and change.whole:
                file["depth"] = {"whole": depth}
            elif depth:
                for line in list(new_lines)[:50]:
                    remember(file["depth"], str(line), depth)
        return max(depths)

    def _count_rework(self, path: str, depth: int, seen: Observation, step: Step) -> Finding | None:
        entry = tally(self.state[path]["reworks"], "all", step._replace(batch=None))
        count = depth if self.settings["progress_aware"] else entry["count"]
        if count < self.settings["edit_limit"]:
            return None
        summary = f"lines just written in `{seen.show(path)}` were reworked {count} times"
        return Finding(path, count, entry["calls"], summary, _ADVICE, file=path)

    def _depth(self, change: Change, file: dict[str, Any], written: set[int], changed_before: bool) -> int:
        """How many reworks in a row, this one included, touched these lines. 0 if it is no rework."""
        if change.whole:
            return 1 + max(file["depth"].values(), default=0) if changed_before else 0
        replaced = change.old_lines
        if self.settings["progress_aware"]:
            # An edit by line numbers does not say what it replaces, but sending the same lines again does.
            replaced = replaced - change.new_lines if change.before else change.new_lines
            if not change.before and 2 * len(replaced & written) < len(replaced):
                return 0
        return max((1 + file["depth"].get(str(line), 0) for line in replaced & written), default=0)

    def _forget_oldest_lines(self) -> None:
        excess = sum(len(file["lines"]) for file in self.state.values()) - _MOST_LINES
        for file in self.state.values():
            if excess <= 0:
                return
            dropped = min(excess, len(file["lines"]))
            del file["lines"][:dropped]
            excess -= dropped
