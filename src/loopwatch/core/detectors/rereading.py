"""The agent reads what it has read already, and does nothing with it."""

from typing import ClassVar

from loopwatch.core.detectors.base import Detector, Finding, Setting, tally
from loopwatch.core.observation import READ, Observation
from loopwatch.core.paths import normalise
from loopwatch.core.state import Step

_ADVICE = "You already have this text. Say what you are looking for, then act on what you have read, or ask the user."
_ADVICE_AFTER_COMPACTION = (
    "Reading it all again will fill the context again. Write down what you know and the next step, read only the "
    "part that this step needs, and make the change, or ask the user."
)


def _file_read(seen: Observation) -> str:
    if seen.failed or not seen.looks:
        return ""
    if seen.traits.shows:
        return normalise(seen.traits.shows, seen.call.cwd)
    return seen.paths[0] if seen.kind == READ and seen.paths else ""


class Rereading(Detector):
    name = "rereading"
    options: ClassVar = {
        "limit": Setting(4, "Reads of one file, in any ranges, that show no new line."),
        "compaction_limit": Setting(6, "Rereads of the same files over two or more compactions, with no edit."),
    }

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        step = steps[-1]
        if seen.waits or step.new_change:
            self.state.clear()
        if not (path := _file_read(seen)):
            return None
        rereads = self.state.setdefault("rereads", {})
        if step.new_lines:
            rereads.pop(path, None)
            return self._read_afresh(path, seen, step)
        entry = tally(rereads, path, step)
        if entry["count"] < self.option["limit"]:
            return None
        summary = f"`{seen.show(path)}` was read again {entry['count']} times, and showed nothing new"
        return Finding(path, entry["count"], entry["calls"], summary, _ADVICE)

    def _read_afresh(self, path: str, seen: Observation, step: Step) -> Finding | None:
        """Text that is new to this context may have been in the ones before it."""
        opened, context = self.state.setdefault("opened", {}), str(self.state.get("compactions", 0))
        earlier = opened.get(path)
        if earlier and earlier["batch"] == context:
            return None
        if earlier and seen.lines.isdisjoint(earlier["sample"]):
            del opened[path]
        entry = tally(opened, path, step._replace(batch=context))
        entry["sample"] = sorted(seen.lines)[:8]
        count = entry["count"] - 1
        # Rereading a plan is how work goes on. The loop is a context that is mostly refilled with the same files.
        if count < 2 or self.state.get("explored") or sum(self._rereads_in_context()) < self.option["compaction_limit"]:
            return None
        summary = f"`{seen.show(path)}` was read again after each of {count} compactions, and nothing was changed"
        return Finding("compactions", count, entry["calls"], summary, _ADVICE_AFTER_COMPACTION)

    def _rereads_in_context(self) -> list[int]:
        """For each file opened since the last compaction, how many contexts had it before."""
        context = str(self.state.get("compactions", 0))
        return [file["count"] - 1 for file in self.state.get("opened", {}).values() if file["batch"] == context]

    def on_compact(self) -> None:
        rereads = self._rereads_in_context()
        self.state["explored"] = 2 * rereads.count(0) >= len(rereads)
        self.state.update(compactions=self.state.get("compactions", 0) + 1, rereads={})
