"""Edit follows edit, and the outcome stays where it was."""

from typing import Any, ClassVar

from loopwatch.core.bounded import remember
from loopwatch.core.detectors.base import Detector, Finding, Setting, tally
from loopwatch.core.edits import Change
from loopwatch.core.hashing import digest
from loopwatch.core.observation import EDIT, READ, Observation
from loopwatch.core.state import Step

_PASS_WORDS = ("ok", "pass", "success", "done", "✓", "✅", "no issues", "no error")
_FUTILE_PATCHING_ADVICE = (
    "The patches are not reaching it. Check that the code you edit is the code that runs, trace where this output "
    "comes from, then make one deliberate change, or ask the user."
)


class FutilePatching(Detector):
    """Patch after patch leaves a script's output as it was. The output shows no error, only a wrong answer."""

    name = "futile_patching"
    options: ClassVar = {"limit": Setting(4, "Runs of a script with one output, and a patch before each.")}

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        step = steps[-1]
        # A build or a test suite is meant to say the same after each edit. A script is run to see a change.
        if not seen.traits.runs_script or seen.failed or seen.changes or not seen.lines:
            return None
        earlier = self.state.get(step.signature)
        if earlier and (step.new_lines or earlier["result"] != step.result or earlier["calls"][-1] < steps[0].number):
            del self.state[step.signature]
        elif earlier and not any(other.changes for other in steps if other.number > earlier["calls"][-1]):
            return None
        if any(word in seen.call.output[-300:].lower() for word in _PASS_WORDS):
            return None
        entry = tally(self.state, step.signature, step)
        entry["result"] = step.result
        if entry["count"] < self.option["limit"]:
            return None
        summary = f"`{step.label}` printed the same {entry['count']} times, whatever was patched"
        return Finding(step.signature, entry["count"], entry["calls"], summary, _FUTILE_PATCHING_ADVICE)


_EDIT_REVERT_ADVICE = (
    "Each version has already been tried. Write down why each one fails, name the root cause, then make one "
    "change that satisfies both, or ask the user."
)


def _states(change: Change) -> tuple[str, str]:
    """What a change takes away and what it puts there, without the context lines around them where possible."""
    removed, added = change.old_lines - change.new_lines, change.new_lines - change.old_lines
    if change.before and removed and added:
        return str(sum(removed)), str(sum(added))
    return change.before, change.after


class EditRevert(Detector):
    """Edits take code back to a state that it had before.

    Every state that one place has had leads to that place's tally.
    """

    name = "edit_revert"
    options: ClassVar = {"limit": Setting(3, "Returns to an earlier state of one place in a file.")}

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        if seen.failed or not seen.edits:
            return None
        places, reverts = self.state.setdefault("places", {}), self.state.setdefault("reverts", {})
        latest = self.state.setdefault("latest", {})
        finding = None
        for change in seen.edits:
            before, after = (digest(change.path + state) for state in _states(change))
            place = places.get(before, before) if change.before else digest(change.path)
            # The same replacement at many sites leads to the same state without ever going back.
            if places.get(after) == place and latest.get(place) != after:
                entry = tally(reverts, place, steps[-1])
                # Adding and removing one debug line after another always returns to the same state.
                entry["returned_to"] = [*{*entry.get("returned_to", []), after}][:2]
                if entry["count"] >= self.option["limit"] and len(entry["returned_to"]) > 1:
                    summary = f"`{seen.show(change.path)}` went back to an earlier version {entry['count']} times"
                    finding = Finding(
                        place, entry["count"], entry["calls"], summary, _EDIT_REVERT_ADVICE, file=change.path
                    )
            remember(places, before, place)
            remember(places, after, place)
            remember(latest, place, after)
        return finding


_MOST_FILES = 40
_MOST_LINES = 2_000
_REWORK_ADVICE = (
    "Another small tweak is unlikely to help. Reread the file and the last error, name the root cause, then make "
    "one deliberate change and check it, or ask the user."
)


class Rework(Detector):
    """The agent keeps replacing lines that it has just written.

    Each file keeps the lines written in this turn, and the `depth` of those that replaced such a line.
    """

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
        return Finding(path, count, entry["calls"], summary, _REWORK_ADVICE, file=path)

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
