"""Tells which rows of a Codex log a fork took from its parent. They get new times, so their content has to tell."""

import json
from collections import Counter

from loopwatch.clients.payloads import text
from loopwatch.clients.records import Facts, Row

_SHORTEST_UNIQUE_ID = 9  # Some versions number the turns of each session from 0.
_ROWS_THAT_COUNT = ("response_item", "event_msg", "token_usage_record", "compacted")


class Copies:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._origin = ""  # The session that this one's history began in.
        self._turn_is_copied: bool | None = None  # None where the turn has no id of its own.
        self._times_seen: Counter[int] = Counter()
        self._has_own_call = False

    def includes(self, row: Row) -> bool:
        """Whether a row is a copy. It must be given every row, in order."""
        payload = row.get("payload")
        if row.get("type") == "session_meta":
            self._origin = text(payload, "forked_from_id") or text(payload, "id")
        elif text(payload, "type") == "task_started":
            turn = text(payload, "turn_id")
            self._turn_is_copied = not self._facts.is_new(turn) if len(turn) >= _SHORTEST_UNIQUE_ID else None
        if self._turn_is_copied is not None:
            return self._turn_is_copied
        return bool(self._origin) and row.get("type") in _ROWS_THAT_COUNT and self._was_in_origin(payload)

    def _was_in_origin(self, payload: object) -> bool:
        content = json.dumps(payload, sort_keys=True)
        self._times_seen[hash(content)] += 1
        is_new = self._facts.is_new(f"{self._origin} {self._times_seen[hash(content)]} {content}")
        if is_new and text(payload, "call_id"):
            self._has_own_call = True  # The copy has ended, and any later likeness is chance.
        return not is_new and not self._has_own_call
