"""What a detector is given, and what it gives back."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from loopwatch.core.bounded import remember
from loopwatch.core.events import Text
from loopwatch.core.observation import Observation
from loopwatch.core.state import Step

MOST_EVIDENCE = 12

FIND_THE_CAUSE = (
    "Running it again will not help. Reread the error, name the root cause, then make one deliberate change, "
    "or ask the user."
)
USE_WHAT_YOU_HAVE = (
    "You already have these results. Say what they show and what is still missing, then take a different step, "
    "or ask the user."
)


class Setting(NamedTuple):
    default: Any
    meaning: str
    minimum: float = 2  # For numbers: a lower value counts as this.


class Finding(NamedTuple):
    key: str  # Tells this loop from the detector's others.
    repeats: int
    calls: Sequence[int]  # The first call of the loop, and its latest ones.
    summary: str
    advice: str
    error_line: str = ""
    file: str = ""  # Set when the loop is in the edits of one file.
    pattern: str = ""  # What `dismiss` silences. By default, the pattern of the call that brought the finding.


class Detector:
    """One rule, watching one agent. `state` is stored as JSON between events, and must stay bounded."""

    name: ClassVar[str]
    options: ClassVar[dict[str, Setting]] = {}

    def __init__(self, settings: Mapping[str, Any], state: dict[str, Any]) -> None:
        self.settings = settings
        self.state = state
        self.option = {key: settings[f"{self.name}.{key}"] for key in self.options}

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        """`steps` are the agent's latest calls in this turn, and end with this one."""
        return None

    def on_text(self, text: Text, calls: int) -> Finding | None:
        return None

    def on_turn(self, at: float | None) -> None:
        self.state.clear()

    def on_compact(self) -> None:
        pass

    def on_notification(self) -> None:
        pass


def tally(table: dict[str, Any], key: str, step: Step) -> dict[str, Any]:
    """Count a call under a key. The calls of one batch count once: the model saw no result between them."""
    entry: dict[str, Any] = table.get(key) or {"count": 0, "calls": [], "batch": None}
    entry["count"] += step.batch is None or step.batch != entry["batch"]
    entry["batch"] = step.batch
    entry["calls"].append(step.number)
    del entry["calls"][1:-MOST_EVIDENCE]
    remember(table, key, entry)
    return entry


def rounds(steps: Sequence[Step]) -> int:
    """How many responses of the model these calls took."""
    return len({step.batch or step.number for step in steps})
