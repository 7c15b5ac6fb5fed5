"""Cuts the steps of one alert out of a session: as few as will raise it again, and only those of its agent."""

from collections import deque
from collections.abc import Mapping
from typing import Any, NamedTuple

from loopwatch.core.engine import Engine
from loopwatch.core.events import Call, Event, Turn
from loopwatch.core.settings import only_logging
from loopwatch.forensics.reading.sessions import SessionLog
from loopwatch.forensics.settings import root_of
from loopwatch.storage.history import AlertRow

_MOST_STEPS = 2000
_EARLIER_STEPS = (0, 5, 20, 80)  # A loop may rest on calls before it, such as those that it repeats.
_LATEST_SECONDS = 600  # A log that has nothing this close to the alert does not hold it.


class Cut(NamedTuple):
    events: list[Event]  # Empty if the log does not hold the alert.
    replays: bool  # Whether they raise the alert again.


class _Numbered(NamedTuple):
    calls: int  # How many calls the session had made, this one included.
    event: Event


def cut(session: SessionLog, alert: AlertRow, settings: Mapping[str, Any]) -> Cut:
    settings = only_logging(settings) | {"enabled": True}
    root = root_of(session.facts.cwd)
    end = _place_of(alert, session, Engine(settings, root))
    steps = _steps_until(end, session, alert["agent_id"]) if end is not None else []
    if not steps:
        return Cut([], replays=False)
    # The hooks may have joined the session late, so the loop's span is counted back from its end.
    first_call = steps[-1].calls - (alert["call"] - alert["first_call"])
    first = next(index for index, step in enumerate(steps) if step.calls >= first_call)
    events = [step.event for step in steps]
    turn = max((index for index in range(first + 1) if isinstance(events[index], Turn)), default=0)
    for start in sorted({0, turn, *(max(first - earlier, turn) for earlier in _EARLIER_STEPS)}, reverse=True):
        raised = filter(None, map(Engine(settings, root).feed, events[start:]))
        if any(again.detector == alert["detector"] for again in raised):
            return Cut(events[start:], replays=True)
    return Cut(events[max(first - _EARLIER_STEPS[1], turn) :], replays=False)


def _place_of(alert: AlertRow, session: SessionLog, engine: Engine) -> int | None:
    """The index of the event that raised the alert. Without a call's id, it is the nearest that looks like it."""
    best: tuple[bool, float, int] | None = None
    for index, event in enumerate(session.events()):
        if event.agent_id != alert["agent_id"]:
            engine.feed(event)
            continue
        if alert["call_id"] and isinstance(event, Call) and event.call_id == alert["call_id"]:
            return index
        again = engine.feed(event)
        distance = abs(event.at - alert["time"]) if event.at else abs(engine.calls - alert["call"])
        is_alike = again is not None and (again.detector, again.level) == (alert["detector"], alert["level"])
        is_same_call = isinstance(event, Call) and engine.calls == alert["call"]
        if is_alike and (distance <= _LATEST_SECONDS or is_same_call):
            candidate = (False, 0 if is_same_call else distance, index)
        elif distance <= _LATEST_SECONDS and isinstance(event, Call):
            candidate = (True, 0 if is_same_call else distance, index)
        else:
            continue
        best = min(best, candidate) if best else candidate
    return best[2] if best else None


def _steps_until(end: int, session: SessionLog, agent_id: str | None) -> list[_Numbered]:
    steps: deque[_Numbered] = deque(maxlen=_MOST_STEPS)
    calls = 0
    for _, event in zip(range(end + 1), session.events(), strict=False):
        calls += isinstance(event, Call)
        if event.agent_id == agent_id:
            steps.append(_Numbered(calls, event))
    return list(steps)
