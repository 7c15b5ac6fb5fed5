"""Patch after patch leaves a script's output as it was. The output shows no error, only a wrong answer."""

from typing import ClassVar

from loopwatch.core.detectors.base import Detector, Finding, Setting, tally
from loopwatch.core.observation import Observation
from loopwatch.core.state import Step

_PASS_WORDS = ("ok", "pass", "success", "done", "✓", "✅", "no issues", "no error")
_ADVICE = (
    "The patches are not reaching it. Check that the code you edit is the code that runs, trace where this output "
    "comes from, then make one deliberate change, or ask the user."
)


class FutilePatching(Detector):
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
        return Finding(step.signature, entry["count"], entry["calls"], summary, _ADVICE)
