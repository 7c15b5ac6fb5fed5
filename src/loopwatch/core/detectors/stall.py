"""Calls succeed, and bring nothing new."""

from itertools import pairwise
from typing import ClassVar, TypedDict

from loopwatch.core import output, tools
from loopwatch.core.bounded import remember
from loopwatch.core.detectors.base import (
    MOST_EVIDENCE,
    USE_WHAT_YOU_HAVE,
    Detector,
    Finding,
    Score,
    Setting,
    Tally,
    count,
    count_under,
    is_recent,
    new_score,
    new_tally,
    raise_score,
    rounds,
)
from loopwatch.core.observation import EDIT, OTHER, READ, SHELL, Observation
from loopwatch.core.paths import normalise
from loopwatch.core.periods import cycle_period
from loopwatch.core.state import Step

_MOST_CALLS_BETWEEN = 10
_PASSING_ALLOWANCE = 4  # A passing test is often rerun on purpose, to show that it is not flaky.
_LONGEST_SHORT_CYCLE = 3
_SAMPLED_LINES = 8
_DECAY = 0.85
_CALLS_SHOWN = 8  # Earlier ones have all but decayed, and would stretch the loop over healthy work.
_MOST_CALLS_OF_A_TURN = 30
_MOST_QUESTIONS = 6
_FEW_NEW_WORDS = 0.05
_FEW_WORDS_OF_A_REPLY = 0.15
_SEARCH, _SCRIPT, _OTHER_TOOL = "search", "script", "tool"
# A call is a rewording if more than this share of its words were in the last few calls of its kind.
_REWORDED = {_SEARCH: 0.5, _SCRIPT: 0.7, _OTHER_TOOL: 0.9}
_BREAK_THE_CYCLE = (
    "Another round will end the same way. Say what these calls showed, name the root cause, then do one thing "
    "differently, or ask the user."
)
_ACT_ON_IT = (
    "You already have this text. Say what you are looking for, then act on what you have read, or ask the user."
)
_READ_LESS = (
    "Reading it all again will fill the context again. Write down what you know and the next step, read only the "
    "part that this step needs, and make the change, or ask the user."
)
_MOVE_ON = (
    "Doing it again in another turn will not help. Take the next step with what you have, or tell the user plainly "
    "what blocks you."
)


class IdenticalCalls(Detector):
    """The same call gets the same result, with nothing changed in between."""

    name = "identical_calls"
    options: ClassVar = {
        "limit": Setting(4, "Identical calls with identical results, close together."),
        "consecutive_limit": Setting(3, "The same, with no other call between them."),
    }

    def clear(self) -> None:
        self.calls: dict[str, Tally] = {}

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        step = steps[-1]
        if seen.waits or step.new_change or (seen.traits.switches and step.new_lines):
            self.clear()
        is_an_error = seen.failed and (seen.kind == EDIT or (seen.kind == SHELL and seen.call.error))
        if seen.waits or seen.polls or seen.no_op or is_an_error:
            self.calls.pop(step.attempt, None)
            return None
        if earlier := self.calls.get(step.attempt):
            recent = is_recent(earlier["calls"][-1], steps, _MOST_CALLS_BETWEEN)
            if not recent or not step.stale or earlier["result"] != step.result:
                del self.calls[step.attempt]
        tally = count_under(self.calls, step.attempt, step)
        if tally["count"] < 2 or not self._is_enough(tally, steps, _PASSING_ALLOWANCE if seen.passed else 1):
            return None
        summary = f"`{step.label}` gave the same result {tally['count']} times"
        return Finding(step.attempt, tally["count"], tally["calls"], summary, USE_WHAT_YOU_HAVE, seen.error_line)

    def _is_enough(self, tally: Tally, steps: list[Step], allowance: int) -> bool:
        running = self._option["consecutive_limit"] * allowance
        last = steps[-running:]
        unbroken = tally["calls"][-running:] == [step.number for step in last] and rounds(last) == running
        consecutive = unbroken and len({step.signature for step in last}) == 1  # Another filter is a fair retry.
        limit: int = self._option["limit"]
        return consecutive or tally["count"] >= limit * allowance

    def on_compact(self) -> None:
        self.clear()


class Cycle(Detector):
    """A few calls come round in the same order, with the same results."""

    name = "cycle"
    options: ClassVar = {
        "limit": Setting(3, "Laps of a cycle of two or three calls. A longer cycle needs one lap less."),
        "longest": Setting(8, "Most calls in one lap."),
    }

    def clear(self) -> None:
        self.length = 0  # How many calls the cycle has lasted.

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        period, laps = (0, 0) if steps[-1].new_result else self._cycle(steps)
        involved = steps[-period * laps :]
        if not period or rounds(involved) < laps or any(step.patient for step in involved):
            self.length = 0
            return None
        self.length = self.length + 1 if self.length else period * laps
        names = [f"`{step.label[:50]}`" for step in steps[-period:]]
        shown = " → ".join(names if period <= _LONGEST_SHORT_CYCLE else [*names[:_LONGEST_SHORT_CYCLE], "…"])
        summary = f"a cycle of {period} calls came round {self.length // period} times with the same results: {shown}"
        return Finding("", self.length // period, [step.number for step in involved], summary, _BREAK_THE_CYCLE)

    def _cycle(self, steps: list[Step]) -> tuple[int, int]:
        """The length of a lap, or 0, and the laps that were needed to tell."""
        keys, laps = [step.signature + step.result for step in steps], self._option["limit"]
        if period := cycle_period(keys, laps, _LONGEST_SHORT_CYCLE):
            return period, laps
        laps = max(2, laps - 1)
        period = cycle_period(keys, laps, self._option["longest"])
        return period if period > _LONGEST_SHORT_CYCLE else 0, laps


def _file_read(seen: Observation) -> str:
    if seen.failed or not seen.looks:
        return ""
    if seen.traits.shows:
        return normalise(seen.traits.shows, seen.call.cwd)
    return seen.paths[0] if seen.kind == READ and seen.paths else ""


class _Opened(TypedDict):
    contexts: Tally  # One call for each context in which the file was opened.
    latest_context: int
    sample: list[int]  # A few of its lines.


class Rereading(Detector):
    """The agent reads what it has read already, and does nothing with it."""

    name = "rereading"
    options: ClassVar = {
        "limit": Setting(4, "Reads of one file, in any ranges, that show no new line."),
        "compaction_limit": Setting(6, "Rereads of the same files over two or more compactions, with no edit."),
    }

    def clear(self) -> None:
        self.rereads: dict[str, Tally] = {}
        self.opened: dict[str, _Opened] = {}
        self.context = 0  # How many compactions there have been.
        self.explored = False  # The last context was spent mostly on files not opened before.

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        step = steps[-1]
        if seen.waits or step.new_change:
            self.clear()
        if not (path := _file_read(seen)):
            return None
        if step.new_lines:
            self.rereads.pop(path, None)
            return self._read_afresh(path, seen, step)
        tally = count_under(self.rereads, path, step)
        if tally["count"] < self._option["limit"]:
            return None
        summary = f"`{seen.show(path)}` was read again {tally['count']} times, and showed nothing new"
        return Finding(path, tally["count"], tally["calls"], summary, _ACT_ON_IT)

    def _read_afresh(self, path: str, seen: Observation, step: Step) -> Finding | None:
        """Text that is new to this context may have been in the ones before it."""
        earlier = self.opened.get(path)
        if earlier and earlier["latest_context"] == self.context:
            return None
        tally = earlier["contexts"] if earlier and not seen.lines.isdisjoint(earlier["sample"]) else new_tally()
        count(tally, step._replace(batch=None))
        sample = sorted(seen.lines)[:_SAMPLED_LINES]
        remember(self.opened, path, _Opened(contexts=tally, latest_context=self.context, sample=sample))
        rereads = tally["count"] - 1
        # Rereading a plan is how work goes on. The loop is a context that is mostly refilled with the same files.
        if rereads < 2 or self.explored or sum(self._rereads_in_context()) < self._option["compaction_limit"]:
            return None
        summary = f"`{seen.show(path)}` was read again after each of {rereads} compactions, and nothing was changed"
        return Finding("compactions", rereads, tally["calls"], summary, _READ_LESS)

    def _rereads_in_context(self) -> list[int]:
        """For each file opened since the last compaction, how many contexts had it before."""
        files = self.opened.values()
        return [file["contexts"]["count"] - 1 for file in files if file["latest_context"] == self.context]

    def on_compact(self) -> None:
        rereads = self._rereads_in_context()
        self.explored = 2 * rereads.count(0) >= len(rereads)
        self.context += 1
        self.rereads = {}


def similarity(first: Step, second: Step) -> float:
    """1 for the same call, 0 for another tool, and from 0.5 up by the share of words that the arguments have alike."""
    if first.tool != second.tool:
        return 0
    if first.signature == second.signature:
        return 1
    words, others = set(first.sketch), set(second.sketch)
    return 0.5 + 0.49 * 2 * len(words & others) / (len(words) + len(others) or 1)


class SimilarCalls(Detector):
    """Calls that are nearly alike bring nothing new."""

    name = "similar_calls"
    options: ClassVar = {
        "detection_window": Setting(10, "How many of the latest calls are looked at, up to 40."),
        "similarity_threshold": Setting(0.85, "How alike they must be on average, from 0 to 1.", minimum=0),
        "limit": Setting(5, "Similar calls in the window, since the last call that brought something new."),
    }

    def clear(self) -> None:
        self.since = 0  # The last call that brought something new.
        self.count = 0

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        step = steps[-1]
        if not step.stale or step.patient:
            self.since, self.count = step.number, 0
            return None
        window = steps[-self._option["detection_window"] :]
        stale = [other for other in window if other.number > self.since and other.tool == step.tool]
        needed = min(self._option["limit"], self._option["detection_window"])
        if rounds(stale) < needed or len({other.signature for other in stale}) == 1:
            return None
        if sum(similarity(*pair) for pair in pairwise(stale)) < self._option["similarity_threshold"] * (len(stale) - 1):
            return None
        self.count = max(self.count + 1, len(stale))
        summary = f"{self.count} calls like `{step.label}` brought nothing new"
        return Finding("", self.count, [other.number for other in stale], summary, USE_WHAT_YOU_HAVE, seen.error_line)


class _Inquiry(TypedDict):
    """The latest calls that ask in one way."""

    asked: list[list[int]]  # The words of each.
    last: int  # The number of the latest.
    fruitless: Score


class Rewording(Detector):
    """The agent asks much the same in other words, by search or by throwaway script, and finds what it had."""

    name = "rewording"
    options: ClassVar = {
        "limit": Setting(5.0, "The score at which it speaks. Each reworded call that finds nothing new adds 1.")
    }

    def clear(self) -> None:
        self.inquiries: dict[str, _Inquiry] = {}

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        step = steps[-1]
        if seen.waits or seen.passed or (seen.polls and step.new_lines):
            self.clear()
        elif step.new_change and not seen.traits.runs_script:
            self.inquiries.pop(_SEARCH, None)  # A search after a change is a new question.
        if step.patient or not (way := _way_of_asking(seen)):
            return None
        inquiry = self._inquiry(way, steps)
        words_asked_before = set().union(*inquiry["asked"]).intersection(step.sketch)
        inquiry["asked"] = [*inquiry["asked"], step.sketch][-_MOST_QUESTIONS:]
        score = inquiry["fruitless"]
        if _finds_something(way, seen, step):
            score["value"] *= _DECAY
            return None
        # To run one script again is to check a change, and to send one call twice running is no rewording.
        is_a_repeat = not step.new_call and (way == _SCRIPT or steps[-2:][0].signature == step.signature)
        if is_a_repeat or len(words_asked_before) <= _REWORDED[way] * len(step.sketch):
            return None
        raise_score(score, step)
        if score["value"] < self._option["limit"] or (way == _SCRIPT and output.says_it_works(seen.call.output)):
            return None
        summary = f"{score['count']} calls like `{step.label}` asked much the same and found nothing new"
        return Finding(way, score["count"], score["calls"][-_CALLS_SHOWN:], summary, USE_WHAT_YOU_HAVE)

    def _inquiry(self, way: str, steps: list[Step]) -> _Inquiry:
        inquiry = self.inquiries.get(way)
        # Nothing is known of what another tool is for, so only an unbroken run of it counts.
        interrupted = way == _OTHER_TOOL and steps[-2:][0].tool != steps[-1].tool
        if not inquiry or interrupted or not is_recent(inquiry["last"], steps, _MOST_CALLS_BETWEEN):
            inquiry = self.inquiries[way] = _Inquiry(asked=[], last=0, fruitless=new_score())
        inquiry["last"] = steps[-1].number
        return inquiry

    def on_compact(self) -> None:
        self.clear()


def _finds_something(way: str, seen: Observation, step: Step) -> bool:
    if way == _OTHER_TOOL:
        return not seen.lines or step.novelty > _FEW_WORDS_OF_A_REPLY
    works_in_silence = way == _SCRIPT and not seen.lines
    return works_in_silence or step.novelty > _FEW_NEW_WORDS


def _way_of_asking(seen: Observation) -> str:
    if seen.searches:
        return _SEARCH
    if seen.traits.runs_script:
        return _SCRIPT
    return _OTHER_TOOL if seen.kind == OTHER and not seen.looks and not tools.delegates(seen.call) else ""


class NoProgress(Detector):
    """Call after call brings nothing new, in no fixed pattern.

    A score rises with each call that brings nothing new, and decays with each call that does.
    """

    name = "no_progress"
    options: ClassVar = {
        "limit": Setting(4.0, "The score at which it speaks. Each call that brings nothing new adds 1.")
    }

    def clear(self) -> None:
        self.score = new_score()

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        step = steps[-1]
        if seen.waits or seen.traits.switches:
            self.clear()
        score = self.score
        if step.patient:
            return None
        if not step.stale:
            if step.new_lines or step.changes:
                score["value"] *= _DECAY
            return None
        raise_score(score, step)
        if score["value"] < self._option["limit"]:
            return None
        if len({other.attempt for other in steps if other.number in score["calls"]}) == 1:
            return None  # How often one call may repeat is for `fail_limit` and `identical_calls.limit` to say.
        summary = f"{score['count']} recent calls brought nothing new, the last being `{step.label}`"
        return Finding("", score["count"], score["calls"][-_CALLS_SHOWN:], summary, USE_WHAT_YOU_HAVE, seen.error_line)

    def on_compact(self) -> None:
        self.clear()


class RepeatedTurns(Detector):
    """Turn after turn does the same and learns nothing, as when a script answers every stop with "continue"."""

    name = "repeated_turns"
    options: ClassVar = {
        "limit": Setting(4, "Turns running that make only the same calls, with the same results."),
        "pause_seconds": Setting(60, "A pause this long before a turn marks scheduled work or a person.", minimum=0),
    }

    def clear(self) -> None:
        self.known: dict[str, int] = {}  # The latest calls with their results, as an ordered set.
        self.turns = 0  # Since the last turn that did something new, that one included.
        self.calls: list[int] = []
        self.fresh = False  # This turn has done something new.
        self.made = 0  # How many calls this turn has made.
        self.made_before = 0
        self.at: float | None = None

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        step = steps[-1]
        key = step.signature + step.result
        if key not in self.known or seen.waits:
            self.turns, self.calls, self.fresh = 1, [], True
        elif len(steps) == 1 and not self.fresh:
            self.turns += 1
        remember(self.known, key, 1, _MOST_CALLS_OF_A_TURN)
        self.calls.append(step.number)
        del self.calls[1:-MOST_EVIDENCE]
        self.at, self.made = seen.call.at, self.made + 1
        # A turn that opens like the others may yet do something new, so it is judged when it is as long as the last.
        if self.turns < self._option["limit"] or self.made < self.made_before:
            return None
        summary = f"{self.turns} turns running made the same calls and learnt nothing, such as `{step.label}`"
        return Finding("", self.turns, self.calls, summary, _MOVE_ON, seen.error_line)

    def on_turn(self, at: float | None) -> None:
        if at and self.at and at - self.at >= self._option["pause_seconds"]:
            self.clear()
        if self.made:
            self.made_before, self.made, self.fresh = self.made, 0, False
