"""The model's text or thinking repeats itself exactly."""

from typing import ClassVar

from loopwatch.core.detectors.base import Detector, Finding, Setting
from loopwatch.core.events import Text
from loopwatch.core.hashing import encode
from loopwatch.core.observation import Observation
from loopwatch.core.periods import longest_repetition
from loopwatch.core.safe_text import excerpt
from loopwatch.core.state import Step

_ADVICE = "Stop deliberating. Pick one option and make the next tool call, or tell the user what blocks you."


class RepeatingText(Detector):
    name = "repeating_text"
    options: ClassVar = {
        "copies": Setting(12, "Exact copies of one passage."),
        "min_period": Setting(16, "Fewest bytes in the passage."),
        "min_distinct": Setting(8, "Fewest different bytes in the passage."),
        "tail_bytes": Setting(8192, "How much of the latest text is searched.", minimum=256),
    }
    _tail = b""  # The words since the last call. Not in `state`, since they are never stored.

    def on_text(self, text: Text, calls: int) -> Finding | None:
        most = self.option["tail_bytes"]
        new = encode(text.text[-most:])
        tail = self._tail = (self._tail + new)[-most:]
        if len(tail) < self.option["copies"] * self.option["min_period"]:
            return None
        found = longest_repetition(
            tail,
            since=len(tail) - len(new),
            min_period=self.option["min_period"],
            min_distinct=self.option["min_distinct"],
        )
        if found.copies < self.option["copies"]:
            return None
        passage = excerpt(tail[found.start : found.start + 2 * found.period].decode(errors="ignore"), 60)
        summary = f'the {excerpt(text.channel, 12)} repeated one passage {found.copies} times: "{passage}"'
        return Finding("", found.copies, [calls], summary, _ADVICE)

    def on_call(self, seen: Observation, steps: list[Step]) -> None:
        self._tail = b""

    def on_turn(self, at: float | None) -> None:
        self._tail = b""
