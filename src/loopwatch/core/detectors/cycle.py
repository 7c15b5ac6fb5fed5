"""A few calls come round in the same order, with the same results."""

from collections.abc import Sequence
from typing import ClassVar

from loopwatch.core.detectors.base import Detector, Finding, Setting, rounds
from loopwatch.core.observation import Observation
from loopwatch.core.state import Step

_ADVICE = (
    "Another round will end the same way. Say what these calls showed, name the root cause, then do one thing "
    "differently, or ask the user."
)


def cycle_period(items: Sequence[object], laps: int, longest: int) -> int:
    """The length of the shortest unit of two or more different items that ends the sequence `laps` times, or 0."""
    for period in range(2, min(longest, len(items) // laps) + 1):
        if all(items[-back] == items[-back - period] for back in range(1, period * (laps - 1) + 1)):
            unit = [items[-back] for back in range(1, period + 1)]
            if unit.count(unit[0]) < period:
                return period
    return 0


class Cycle(Detector):
    name = "cycle"
    options: ClassVar = {
        "limit": Setting(3, "Laps of a cycle of two or three calls. A longer cycle needs one lap less."),
        "longest": Setting(8, "Most calls in one lap."),
    }

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        laps, period = self.option["limit"], 0
        if not steps[-1].new_call:
            keys = [step.signature + step.result for step in steps]
            period = cycle_period(keys, laps, 3)
            if not period and (period := cycle_period(keys, laps := max(2, laps - 1), self.option["longest"])) < 4:
                period = 0
        involved = steps[-period * laps :]
        if not period or rounds(involved) < laps or any(step.patient for step in involved):
            self.state.clear()
            return None
        self.state["length"] = self.state.get("length", period * laps - 1) + 1
        count = self.state["length"] // period
        names = " → ".join(f"`{step.label[:50]}`" for step in steps[-period:][:3]) + " → …" * (period > 3)
        summary = f"a cycle of {period} calls came round {count} times with the same results: {names}"
        return Finding("", count, [step.number for step in involved], summary, _ADVICE)
