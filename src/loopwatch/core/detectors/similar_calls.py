"""Calls that are nearly alike bring nothing new."""

from itertools import pairwise
from typing import ClassVar

from loopwatch.core.detectors.base import USE_WHAT_YOU_HAVE, Detector, Finding, Setting, rounds
from loopwatch.core.observation import Observation
from loopwatch.core.state import Step


def similarity(first: Step, second: Step) -> float:
    """1 for the same call, 0 for another tool, and from 0.5 up by the share of words that the arguments have alike."""
    if first.tool != second.tool:
        return 0
    if first.signature == second.signature:
        return 1
    words, others = set(first.sketch), set(second.sketch)
    return 0.5 + 0.49 * 2 * len(words & others) / (len(words) + len(others) or 1)


class SimilarCalls(Detector):
    name = "similar_calls"
    options: ClassVar = {
        "detection_window": Setting(10, "How many of the latest calls are looked at, up to 40."),
        "similarity_threshold": Setting(0.85, "How alike they must be on average, from 0 to 1.", minimum=0),
        "limit": Setting(5, "Similar calls in the window, since the last call that brought something new."),
    }

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        step = steps[-1]
        if not step.stale or step.patient:
            self.state.update(since=step.number, count=0)
            return None
        window = steps[-self.option["detection_window"] :]
        since = self.state.get("since", 0)
        stale = [other for other in window if other.number > since and other.tool == step.tool]
        needed = min(self.option["limit"], self.option["detection_window"])
        if rounds(stale) < needed or len({other.signature for other in stale}) == 1:
            return None
        if sum(similarity(*pair) for pair in pairwise(stale)) < self.option["similarity_threshold"] * (len(stale) - 1):
            return None
        count = self.state["count"] = max(self.state.get("count", 0) + 1, len(stale))
        summary = f"{count} calls like `{step.label}` brought nothing new"
        return Finding("", count, [other.number for other in stale], summary, USE_WHAT_YOU_HAVE, seen.error_line)
