"""The agent spins in place of waiting or ending its turn."""

from typing import ClassVar

from loopwatch.core import output, tools
from loopwatch.core.detectors.base import (
    FIND_THE_CAUSE,
    Detector,
    Finding,
    Setting,
    Tally,
    count,
    count_under,
    new_score,
    new_tally,
    raise_score,
)
from loopwatch.core.observation import SHELL, Observation
from loopwatch.core.state import Step

_DECAY = 0.7
_SCREEN_END = 400
_LONGEST_PROMPT_ECHO = 60
_LONGEST_PROGRESS_BAR = 150
_END_YOUR_TURN = (
    "If you are finished or waiting for something, say so and end your turn. Otherwise take the next real step."
)
_WAIT_PROPERLY = (
    "Wait between checks, or do other work, or end your turn until it finishes. If it is hung, tell the user."
)
_STOP_TYPING = (
    "It is busy or hung, and more input only queues up. Wait until it finishes, or end it and start a new one, or "
    "tell the user."
)


class NoOp(Detector):
    """The agent runs commands that do nothing, in place of working or ending its turn."""

    name = "no_op"
    options: ClassVar = {"limit": Setting(4, "Commands running, such as `true` or a bare `echo`, that do nothing.")}

    def clear(self) -> None:
        self.tally = new_tally()

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        if not seen.no_op:
            is_an_idle_poll = seen.polls and not seen.waits and not steps[-1].new_lines
            if self.tally["count"] and not is_an_idle_poll:
                self.clear()
            return None
        count(self.tally, steps[-1])
        if self.tally["count"] < self._option["limit"]:
            return None
        summary = f"{self.tally['count']} commands running did nothing, such as `{seen.label}`"
        return Finding("", self.tally["count"], self.tally["calls"], summary, _END_YOUR_TURN)


class Polling(Detector):
    """A poll spins: it gets the same answer and never waits. Or it waits, for a failure that will not go away."""

    name = "polling"
    options: ClassVar = {
        "limit": Setting(6, "Polls with the same answer and no wait between them."),
        "failing_limit": Setting(20, "Times that a call fails in the same way, however long it waits between them."),
    }

    def clear(self) -> None:
        self.spins: dict[str, Tally] = {}
        self.failures: dict[str, Tally] = {}
        self.waited = False

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        step = steps[-1]
        key = step.signature + step.result
        if step.new_lines or step.new_change:
            self.clear()
        if seen.waits:
            self.spins, self.waited = {}, True
        if seen.failed and self.waited:
            tally = count_under(self.failures, key, step)
            if tally["count"] >= self._option["failing_limit"]:
                times = f"{tally['count']} times with the same error"
                summary = f"`{step.label}` failed {times}, and waiting has not helped"
                return Finding(key, tally["count"], tally["calls"], summary, FIND_THE_CAUSE, seen.error_line)
        if not seen.polls or seen.waits:
            return None
        tally = count_under(self.spins, key, step)
        if tally["count"] < self._option["limit"]:
            return None
        summary = f"`{step.label}` was polled {tally['count']} times with no wait and no news"
        return Finding(key, tally["count"], tally["calls"], summary, _WAIT_PROPERLY)

    def on_notification(self) -> None:
        self.clear()  # Something has finished, so another look is due.


class Unanswered(Detector):
    """Input goes to a terminal or a process that does not answer: it only echoes, or its screen stays the same."""

    name = "unanswered"
    options: ClassVar = {"limit": Setting(5.0, "The score at which it speaks. Each input that gets no answer adds 1.")}

    def clear(self) -> None:
        self.score = new_score()

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        typed, score = seen.command or tools.typed_input(seen.call), self.score
        if not typed or seen.call.error or seen.traits.no_op:
            return None
        if not (_only_echoes(typed, seen.call.output) or _screen_is_frozen(seen, steps)):
            # Interrupting a process frees the terminal only until the agent starts it again.
            if score["value"] and seen.lines and "^C" not in seen.call.output:
                score["value"] *= _DECAY
            return None
        raise_score(score, steps[-1])
        if score["value"] < self._option["limit"]:
            return None
        summary = f"{score['count']} inputs went to a process that does not answer, the last being `{seen.label}`"
        return Finding("", score["count"], score["calls"], summary, _STOP_TYPING)


def _only_echoes(typed: str, screen: str) -> bool:
    """A busy terminal shows what is typed, and after it nothing, a continuation prompt or a progress bar."""
    last_line = "".join(typed.rstrip().rpartition("\n")[2].split())
    if not 1 < len(last_line) <= _LONGEST_PROMPT_ECHO or "<<" in typed:
        return False  # Even an idle terminal echoes long input.
    _, echo, after = "".join(screen[-_SCREEN_END:].split()).rpartition(last_line)
    return bool(echo) and (after in ("", ">") or ("%" in after and len(after) <= _LONGEST_PROGRESS_BAR))


def _screen_is_frozen(seen: Observation, steps: list[Step]) -> bool:
    """Other programs, typed one after another, leave the very same screen."""
    step = steps[-1]
    if seen.kind != SHELL:
        return not step.new_lines
    if len(steps) < 2 or steps[-2].result != step.result or len(seen.words) < 2 or seen.passed:
        return False
    if all(other.signature == step.signature for other in steps[-3:]):
        return False  # How often one call may repeat is for other settings to say.
    if step.new_call and steps[-2].label.split()[:1] == step.label.split()[:1]:
        return False  # One program may well give one reply to many questions.
    screen = seen.call.output
    return not output.says_nothing(screen) and screen.strip() not in seen.command
