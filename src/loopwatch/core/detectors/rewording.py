"""A stall: the agent asks the same in slightly different ways."""

from itertools import pairwise
from typing import ClassVar, TypedDict

from loopwatch.core import output, tools
from loopwatch.core.detectors.base import (
    CLOSE_TOGETHER,
    SCORED_CALLS_SHOWN,
    STALL_DECAY,
    USE_WHAT_YOU_HAVE,
    Detector,
    Finding,
    Score,
    Setting,
    is_recent,
    new_score,
    raise_score,
    rounds,
)
from loopwatch.core.observation import OTHER, Observation
from loopwatch.core.state import Step

_MOST_QUESTIONS = 6
_FEW_NEW_WORDS = 0.05
_FEW_WORDS_OF_A_REPLY = 0.15
_SEARCH, _SCRIPT, _OTHER_TOOL = "search", "script", "tool"
# A call is a rewording if more than this share of its words were in the last few calls of its kind.
_REWORDED = {_SEARCH: 0.5, _SCRIPT: 0.7, _OTHER_TOOL: 0.9}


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
            score["value"] *= STALL_DECAY
            return None
        # To run one script again is to check a change, and to send one call twice running is no rewording.
        is_a_repeat = not step.new_call and (way == _SCRIPT or steps[-2:][0].signature == step.signature)
        if is_a_repeat or len(words_asked_before) <= _REWORDED[way] * len(step.sketch):
            return None
        raise_score(score, step)
        if score["value"] < self._option["limit"] or (way == _SCRIPT and output.says_it_works(seen.call.output)):
            return None
        summary = f"{score['count']} calls like `{step.label}` asked much the same and found nothing new"
        return Finding(way, score["count"], score["calls"][-SCORED_CALLS_SHOWN:], summary, USE_WHAT_YOU_HAVE)

    def _inquiry(self, way: str, steps: list[Step]) -> _Inquiry:
        inquiry = self.inquiries.get(way)
        # Nothing is known of what another tool is for, so only an unbroken run of it counts.
        interrupted = way == _OTHER_TOOL and steps[-2:][0].tool != steps[-1].tool
        if not inquiry or interrupted or not is_recent(inquiry["last"], steps, CLOSE_TOGETHER):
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
