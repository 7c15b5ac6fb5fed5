"""The limits that hold before a call runs. The engine judges results, and a guard may never be told of any."""

import json
from collections import deque

from loopwatch.core.bounded import remember
from loopwatch.core.detectors.base import USE_WHAT_YOU_HAVE, Finding
from loopwatch.core.detectors.cycle import cycle_period
from loopwatch.core.hashing import digest
from loopwatch.core.observation import OTHER, Observation
from loopwatch.core.safe_text import excerpt
from loopwatch.guard.config import LoopGuardConfig

_LAPS = 2
_MOST_RESULTS = 500
_STOP_POLLING = "Do other work first, or tell the user what you are waiting for."


class Limits:
    def __init__(self, config: LoopGuardConfig) -> None:
        self._config = config
        self._counts: dict[str, int] = {}  # Since the last progress.
        self._warned: dict[str, None] = {}
        self._recent: deque[tuple[str, str]] = deque(maxlen=config.ping_pong_window)
        self._answered: dict[str, None] = {}
        self._results: dict[str, None] = {}

    def check(self, pending: Observation) -> tuple[str, Finding] | None:
        """The limit that this call exceeds. A blocked call counts too, so that insisting does not get it through."""
        key = self._key(pending)
        count = self._counts.get(key, 0) + 1
        remember(self._counts, key, count)
        if pending.call.tool in self._config.polling_tools:
            if count <= (budget := self._config.poll_tool_budget):
                return None
            summary = f"`{excerpt(pending.call.tool, 60)}` has used up its poll budget of {budget} calls"
            return "poll_budget", Finding(key, count, (), summary, _STOP_POLLING)
        self._recent.append((key, pending.label))
        if count > (limit := self._config.max_identical_calls):
            summary = f"`{pending.label}` was called {count} times with identical arguments, and the limit is {limit}"
            return "identical_call", Finding(key, count, (), summary, USE_WHAT_YOU_HAVE)
        if period := cycle_period([key for key, _ in self._recent], _LAPS, len(self._recent)):
            keys, labels = zip(*list(self._recent)[-period:], strict=True)
            summary = f"a cycle of {period} calls came round again: " + " → ".join(f"`{label}`" for label in labels)
            return "ping_pong", Finding(" ".join(sorted(keys)), _LAPS, (), summary, USE_WHAT_YOU_HAVE)
        return None

    def first_warning(self, finding: Finding) -> bool:
        first = finding.key not in self._warned
        remember(self._warned, finding.key, None)
        return first

    def record(self, seen: Observation) -> None:
        """Progress is a call's result changing to one that it has not had, or a new call that succeeds."""
        signature = _signature(seen)
        result = f"{signature} {seen.result}"
        is_repeat, is_news = signature in self._answered, result not in self._results
        remember(self._answered, signature, None, _MOST_RESULTS)
        remember(self._results, result, None, _MOST_RESULTS)
        if is_news and (is_repeat or not seen.failed):
            self._counts, self._warned = {self._key(seen): 1}, {}
        if is_news and is_repeat:
            self._recent.clear()

    def _key(self, seen: Observation) -> str:
        return seen.call.tool if seen.call.tool in self._config.polling_tools else _signature(seen)


def _signature(seen: Observation) -> str:
    # The engine sets aside arguments such as `description`. In a tool that it does not know, they may be the point.
    exact = digest(json.dumps(seen.call.input, sort_keys=True)) if seen.kind == OTHER else ""
    return seen.signature + exact
