"""Follows the causes that have been seen and not fixed, and weighs each new sighting of one.

A sighting weighs 1 when it is plainly one more failed attempt, and less when it may as well be healthy work:

    after a change     the same check, or a test known by name       SURE
                       another command                               LIKELY
                       the part that matters may have changed        DOUBTFUL
    with no change     the very same output                          SURE
                       another filter, spelling or command           LIKELY
                       another probe that meets a stock error        POSSIBLE
                       an output that has much to teach              DOUBTFUL
                       a poll, or an error case that is under test   nothing

So four patches that leave one test failing reach the limit of 4, and so do five looks at one failure.
"""

from typing import TypedDict

from loopwatch.core.causes import Cause, Key, same_failure
from loopwatch.core.causes.cause import DIAGNOSTIC, ERROR
from loopwatch.core.detectors.base import Tally, count, is_recent, new_tally, steps_since
from loopwatch.core.failure import is_an_absence, is_on_purpose
from loopwatch.core.hashing import digest
from loopwatch.core.observation import SHELL, Observation, cause_pattern
from loopwatch.core.state import Step

SURE, LIKELY, POSSIBLE, DOUBTFUL = 1.0, 0.75, 0.6, 0.5
MOST_CALLS_BETWEEN = 14

_MOST_CAUSES = 24
_FAR_APART = 8  # With this many calls between two sightings, the agent may be at other work.
_MUCH_TO_TEACH = 0.1  # As a share of new words.
_UNSEEN = Cause("", "", ERROR)
_PUNCTUATION = "'\"`:,.()\u2018\u2019"
_WHATEVER_IS_ASKED = ("expired", "unauthori", "authenticat", "not permitted", "rate limit", "quota")
_FEWEST_WORDS = 3


class Standing(TypedDict):
    key: Key
    pattern: str
    tally: Tally
    weight: float
    one_call: str  # The signature and result of all its sightings, or "" if they differ.
    attempt: str  # This and the rest are of its latest sighting.
    places: str
    failed_count: int | None
    passed_count: int | None


def places(seen: Observation) -> str:
    """Where the errors lie. If that moves with each edit, one mistake may be getting fixed site by site."""
    return digest(" ".join(cause.place for cause in seen.causes))[:8]


def still_standing(standing: list[Standing], seen: Observation, steps: list[Step]) -> list[Standing]:
    """Any pass is progress, even beside a known failure. On another commit, every failure is a new question."""
    if seen.passed or seen.traits.switches:
        return []
    step = steps[-1]
    succeeds_in_silence = not seen.lines and "|" not in seen.command
    works_now = not seen.failed and not seen.looks and (step.new_lines or succeeds_in_silence)
    recent = [known for known in standing if is_recent(known["tally"]["calls"][-1], steps, MOST_CALLS_BETWEEN)]
    return [known for known in recent if known["attempt"] != step.attempt] if works_now else recent


def sight(standing: list[Standing], seen: Observation, steps: list[Step]) -> list[tuple[Standing, Cause]]:
    """Count the causes of a failed call, and give each with its record."""
    sighted: list[tuple[Standing, Cause]] = []
    for known, cause in _matches(standing, seen, steps[-1]):
        if all(known is not other for other, _ in sighted):
            _count(known, cause, seen, steps)
            sighted.append((known, cause))
    standing.sort(key=lambda known: known["tally"]["calls"][-1])
    del standing[:-_MOST_CAUSES]
    return sighted


def _matches(standing: list[Standing], seen: Observation, step: Step) -> list[tuple[Standing, Cause]]:
    if seen.causes:
        pairs = zip(seen.causes, seen.cause_keys, strict=False)
        return [(_record_of(standing, cause, key, seen), cause) for cause, key in pairs]
    # A filter may have left only the total. That is a view of what the same command showed before.
    shown_before = [known for known in standing if known["attempt"] == step.attempt]
    return [
        (known, _UNSEEN) for known in shown_before if seen.failed_count and known["failed_count"] == seen.failed_count
    ]


def _record_of(standing: list[Standing], cause: Cause, exact_key: Key, seen: Observation) -> Standing:
    key = _key_without_arguments(cause, seen) or exact_key
    for known in standing:
        if same_failure(known["key"], key):
            if cause.detail and not cause.detail.endswith("..."):
                known["key"] = key  # The fuller view tells this cause from others better.
            return known
    known = Standing(
        key=key,
        pattern=cause_pattern(exact_key),
        tally=new_tally(),
        weight=0,
        one_call=seen.signature + seen.result,
        attempt="",
        places="",
        failed_count=None,
        passed_count=None,
    )
    standing.append(known)
    return known


def _key_without_arguments(cause: Cause, seen: Observation) -> Key | None:
    """A refusal often quotes what was asked, and without that it is the same whatever is asked."""
    if cause.kind != ERROR or is_an_absence(cause):
        return None
    if seen.command:
        arguments = seen.command[:1000].split()[1:]
    else:
        arguments = [
            word for value in seen.call.input.values() if isinstance(value, str) for word in value[:1000].split()
        ]
    asked = {word.strip(_PUNCTUATION) for word in arguments}
    words = cause.detail.split()
    kept = [word for word in words if word.strip(_PUNCTUATION) not in asked]
    return cause._replace(detail=" ".join(kept)).key() if _FEWEST_WORDS <= len(kept) < len(words) else None


def _count(known: Standing, cause: Cause, seen: Observation, steps: list[Step]) -> None:
    step = steps[-1]
    if known["tally"]["count"] and not _has_improved(known, seen, step):
        weight = _weight(known, cause, seen, steps)
    else:
        known["tally"], known["weight"], weight = new_tally(), 0, SURE
    if count(known["tally"], step):
        known["weight"] += weight
    if known["one_call"] != seen.signature + seen.result:
        known["one_call"] = ""
    known["attempt"], known["places"] = step.attempt, places(seen)
    if seen.failed_count is not None:
        known["failed_count"], known["passed_count"] = seen.failed_count, seen.passed_count


def _has_improved(known: Standing, seen: Observation, step: Step) -> bool:
    """Whether the same check has fewer failures or more passes than last time, and not as it has had before."""
    if known["attempt"] != step.attempt or not step.new_result:
        return False
    fewer_fail = 0 < (seen.failed_count or 0) < (known["failed_count"] or 0)
    more_pass = known["passed_count"] is not None and (seen.passed_count or 0) > known["passed_count"]
    return fewer_fail or more_pass


def _weight(known: Standing, cause: Cause, seen: Observation, steps: list[Step]) -> float:
    between = steps_since(known["tally"], steps)
    if seen.edits or any(other.changes for other in between):
        weight = _weight_after_a_change(known, cause, seen, steps[-1])
    elif _is_a_poll(seen, between) or (steps[-1].new_call and is_on_purpose(seen.call, seen.command)):
        return 0
    else:
        weight = _weight_with_no_change(known, cause, steps[-1])
    return min(weight, LIKELY) if len(between) >= _FAR_APART else weight


def _is_a_poll(seen: Observation, between: list[Step]) -> bool:
    return seen.waits or (seen.polls and seen.kind != SHELL) or any(other.waits for other in between)


def _weight_after_a_change(known: Standing, cause: Cause, seen: Observation, step: Step) -> float:
    # A line that merely looks like an error may stay while the real result, beside it, moves.
    is_vague = cause.kind == ERROR and (seen.cut or step.new_lines)
    has_moved = cause.kind == DIAGNOSTIC and known["places"] != places(seen)
    if not cause.detail or is_vague or has_moved:
        return DOUBTFUL
    return SURE if known["attempt"] == step.attempt or cause.subject else LIKELY


def _weight_with_no_change(known: Standing, cause: Cause, step: Step) -> float:
    same_output = known["tally"]["result"] == step.result
    is_stock = cause.kind == ERROR and not any(words in cause.detail.lower() for words in _WHATEVER_IS_ASKED)
    if same_output and (known["attempt"] == step.attempt or not is_stock):
        return SURE
    if known["attempt"] == step.attempt:
        return LIKELY
    if step.novelty > _MUCH_TO_TEACH:
        return DOUBTFUL
    return POSSIBLE if is_stock else LIKELY
