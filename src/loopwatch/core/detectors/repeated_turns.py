"""Turn after turn does the same and learns nothing, as when a script answers every stop with "continue"."""

from typing import ClassVar

from loopwatch.core.bounded import remember
from loopwatch.core.detectors.base import MOST_EVIDENCE, Detector, Finding, Setting
from loopwatch.core.observation import Observation
from loopwatch.core.state import Step

_ADVICE = (
    "Doing it again in another turn will not help. Take the next step with what you have, or tell the user plainly "
    "what blocks you."
)


class RepeatedTurns(Detector):
    """`known` holds the calls, with their results, of the turns since the last one that did something new."""

    name = "repeated_turns"
    options: ClassVar = {
        "limit": Setting(4, "Turns running that make only the same calls, with the same results."),
        "pause_seconds": Setting(60, "A pause this long before a turn marks scheduled work or a person.", minimum=0),
    }

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        state, step = self.state, steps[-1]
        key = step.signature + step.result
        known = state.setdefault("known", {})
        if key not in known or seen.waits:
            state.update(turns=1, calls=[], fresh=True)
        elif len(steps) == 1 and not state.get("fresh"):
            state["turns"] += 1
        remember(known, key, 1, most=30)
        state["calls"].append(step.number)
        del state["calls"][1:-MOST_EVIDENCE]
        state.update(at=seen.call.at, made=state.get("made", 0) + 1)
        # A turn that opens like the others may yet do something new, so it is judged when it is as long as the last.
        if state["turns"] < self.option["limit"] or state["made"] < state["made_before"]:
            return None
        summary = f"{state['turns']} turns running made the same calls and learnt nothing, such as `{step.label}`"
        return Finding("", state["turns"], state["calls"], summary, _ADVICE, seen.error_line)

    def on_turn(self, at: float | None) -> None:
        state = self.state
        if at and state.get("at") and at - state["at"] >= self.option["pause_seconds"]:
            state.clear()
        if state.get("made"):
            state.update(made_before=state["made"], made=0, fresh=False)
