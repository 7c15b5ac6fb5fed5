"""When to ask about an agent, and whether an answer still applies when it comes. Live hooks and replay share this."""

from collections.abc import Mapping
from typing import Any, TypedDict

from loopwatch.core.engine import Engine
from loopwatch.core.observation import Observation

# Each call adds to an agent's pressure, and a question is due when that reaches 1.
_CALM_GAP = 40  # Calls between two questions while nothing is suspicious.
_SHORTEST_GAP = 5
_FIRST_QUESTION = 6  # Fewer calls cannot show three attempts and what came between them.
_SUSPICION_WEIGHT = 0.62  # Of its square: a little suspicion is usual in healthy work.

_STALE_CALLS = 12  # Half of the window has been replaced by then.
_CALLS_TO_CALM_DOWN = 4
_QUIET_CALLS = 8  # After a warning, the agent gets this long to act on it.
_ESCALATION = 3


class Schedule(TypedDict):
    """One agent's turn. Calls are counted from its start."""

    calls: int
    pressure: float
    asked_at: int  # The call after which the latest question was asked.
    suspicion: float  # What it was then.
    failing: str  # The signature of the latest call that failed, up to that question.
    latest_failure: str  # The same, up to now.
    moved_on: bool  # The latest question is out of date.
    warned_at: int  # The call after which a rule last alerted, or 0.


class Warnings(TypedDict):
    """What the judge has said to one agent in one turn."""

    count: int  # About the present loop.
    call: int  # When it last did, counted as in `Schedule`.


def new_schedule() -> Schedule:
    return Schedule(
        calls=0, pressure=0, asked_at=0, suspicion=0, failing="", latest_failure="", moved_on=False, warned_at=0
    )


def no_warnings() -> Warnings:
    return Warnings(count=0, call=0)


def counts(seen: Observation, engine: Engine, settings: Mapping[str, Any]) -> bool:
    """What the rules do not watch is never sent."""
    is_watched = settings["enabled"] and (settings["watch_subagents"] or not seen.call.agent_id)
    return is_watched and not seen.call.refused and not engine.ignores(seen)


def count_call(schedule: Schedule, seen: Observation, suspicion: float) -> None:
    schedule["calls"] += 1
    schedule["pressure"] += 1 / _CALM_GAP + _SUSPICION_WEIGHT * suspicion**2
    if seen.failed:
        schedule["latest_failure"] = seen.signature
    elif seen.signature == schedule["latest_failure"]:
        schedule["latest_failure"] = ""

    calls_since = schedule["calls"] - schedule["asked_at"]
    works_now = seen.signature == schedule["failing"] and not seen.failed
    has_calmed_down = calls_since >= _CALLS_TO_CALM_DOWN and suspicion < schedule["suspicion"] / 4
    if works_now or has_calmed_down or calls_since > _STALE_CALLS:
        schedule["moved_on"] = True


def is_due(schedule: Schedule) -> bool:
    has_enough_calls = schedule["calls"] >= max(_FIRST_QUESTION, schedule["asked_at"] + _SHORTEST_GAP)
    return has_enough_calls and schedule["pressure"] >= 1


def note_question(schedule: Schedule, suspicion: float) -> None:
    schedule["pressure"] = 0
    schedule["asked_at"] = schedule["calls"]
    schedule["suspicion"] = suspicion
    schedule["failing"] = schedule["latest_failure"]
    schedule["moved_on"] = False


def note_alert(schedule: Schedule) -> None:
    """A rule has spoken."""
    schedule["warned_at"] = schedule["calls"]


def note_turn_end(schedule: Schedule) -> None:
    schedule["moved_on"] = True


def wants_verdict(schedule: Schedule) -> bool:
    """Whether the answer to the latest question would be news to the agent now."""
    just_warned = schedule["warned_at"] > 0 and schedule["calls"] - schedule["warned_at"] < _QUIET_CALLS
    return not schedule["moved_on"] and not just_warned


def take_verdict(warnings: Warnings, call: int, *, is_loop: bool) -> int:
    """The level of the warning that a verdict earns, or 0. A loop that goes on is warned of ever more rarely."""
    if not is_loop:
        warnings["count"] = 0
        return 0
    quiet_calls = _QUIET_CALLS * _ESCALATION ** warnings["count"]
    if warnings["call"] and call - warnings["call"] < quiet_calls:
        return 0
    warnings["count"] += 1
    warnings["call"] = call
    return warnings["count"]
