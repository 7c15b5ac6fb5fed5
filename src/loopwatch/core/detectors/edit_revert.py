"""Edits take code back to a state that it had before."""

from typing import ClassVar

from loopwatch.core.bounded import remember
from loopwatch.core.detectors.base import Detector, Finding, Setting, tally
from loopwatch.core.edits import Change
from loopwatch.core.hashing import digest
from loopwatch.core.observation import Observation
from loopwatch.core.state import Step

_ADVICE = (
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
    """Every state that one place has had leads to that place's tally."""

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
                    finding = Finding(place, entry["count"], entry["calls"], summary, _ADVICE, file=change.path)
            remember(places, before, place)
            remember(places, after, place)
            remember(latest, place, after)
        return finding
