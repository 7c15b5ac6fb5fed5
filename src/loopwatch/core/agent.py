"""What is remembered of one agent, all of it bounded, and the detectors that watch it."""

from collections.abc import Mapping
from typing import Any
from zlib import crc32

from loopwatch.core.detectors import DETECTORS
from loopwatch.core.detectors.base import Finding, Step, remember
from loopwatch.core.events import Text
from loopwatch.core.hashing import encode
from loopwatch.core.observation import EDIT, SHELL, Observation
from loopwatch.core.safe_text import excerpt

_MOST_STEPS = 40
_MOST_CALL_IDS = 200
_MOST_DEAD_ENDS = 20
_LINES_PER_GENERATION = 2_000
_PLAIN_RULES = ("failing_command", "rework")

Findings = dict[str, Finding]


class Agent:
    def __init__(self, settings: Mapping[str, Any], stored: dict[str, Any] | None = None) -> None:
        stored = stored or {}
        self._settings = settings
        self.name: str = stored.get("name", "")
        self.steps = [Step(*fields) for fields in stored.get("steps", ())]
        self.loops: list[dict[str, Any]] = stored.get("loops", [])
        self._call_ids: dict[str, int] = stored.get("call_ids", {})
        self._dead_ends: dict[str, dict[str, Any]] = stored.get("dead_ends", {})
        # Two generations: when the newer one is full, the older one is dropped.
        self._lines: set[int] = set(stored.get("lines", ()))
        self._older_lines: set[int] = set(stored.get("older_lines", ()))
        states = stored.get("detectors", {})
        self._detectors = [
            rule(settings, states.get(rule.name, {})) for rule in DETECTORS if settings[f"{rule.name}.enabled"]
        ]

    def dump(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "steps": self.steps,
            "loops": self.loops,
            "call_ids": self._call_ids,
            "dead_ends": self._dead_ends,
            "lines": list(self._lines),
            "older_lines": list(self._older_lines),
            "detectors": {detector.name: detector.state for detector in self._detectors if detector.state},
        }

    def has_seen(self, call_id: str | None) -> bool:
        return call_id in self._call_ids

    def note_id(self, call_id: str | None) -> None:
        if call_id:
            remember(self._call_ids, call_id, 0, _MOST_CALL_IDS)

    def on_call(self, seen: Observation, number: int) -> Findings:
        self.steps.append(self._step(seen, number))
        del self.steps[:-_MOST_STEPS]
        self._track_dead_end(seen)
        findings = {}
        for detector in self._detectors:
            if finding := detector.on_call(seen, self.steps):
                findings[detector.name] = finding
        if not self._settings["progress_aware"] and (seen.call.error if seen.kind == SHELL else seen.changes):
            return {name: finding for name, finding in findings.items() if name in _PLAIN_RULES}
        return findings

    def on_text(self, text: Text, calls: int) -> Findings:
        return {detector.name: found for detector in self._detectors if (found := detector.on_text(text, calls))}

    def on_turn(self, at: float | None) -> None:
        if self.steps:
            self._dead_ends = {key: end | {"old": True} for key, end in self._dead_ends.items() if not end["old"]}
        self._forget_context()
        for detector in self._detectors:
            detector.on_turn(at)

    def on_compact(self) -> None:
        self._lines, self._older_lines = set(), set()
        for detector in self._detectors:
            detector.on_compact()

    def dead_ends(self) -> list[str]:
        """What failed more than once in this turn or the last, and has not worked since."""
        repeated = [end for end in self._dead_ends.values() if end["count"] > 1]
        return [f"`{end['label']}` failed {end['count']} times, last with: {end['error']}" for end in repeated[-6:]]

    def _forget_context(self) -> None:
        self.steps, self._lines, self._older_lines = [], set(), set()

    def _is_new(self, hashes: frozenset[int]) -> bool:
        unseen = hashes - self._lines
        if not unseen:
            return False
        new = not unseen <= self._older_lines
        if len(self._lines) + len(unseen) > _LINES_PER_GENERATION:
            self._older_lines, self._lines = self._lines, set()
            unseen = frozenset(sorted(hashes)[:_LINES_PER_GENERATION])
        self._lines |= unseen
        return new

    def _step(self, seen: Observation, number: int) -> Step:
        # An edit's output only confirms it: its news is what it wrote.
        wrote = seen.kind == EDIT and not seen.failed
        lines = frozenset().union(*(change.new_lines for change in seen.edits)) if wrote else seen.lines
        return Step(
            number=number,
            tool=excerpt(seen.call.tool, 60) if not seen.call.tool.isalpha() else seen.call.tool[:60],
            kind=seen.kind,
            signature=seen.signature,
            result=seen.result,
            sketch=seen.sketch,
            label=seen.label,
            failed=seen.failed,
            changes=seen.changes,
            batch=seen.call.batch,
            new_call=self._is_new(frozenset((crc32(encode(seen.signature)),))),
            new_lines=self._is_new(lines),
            patient=seen.waits or seen.polls or seen.no_op,
        )

    def _track_dead_end(self, seen: Observation) -> None:
        key = seen.paths[0] if seen.kind == EDIT else seen.signature
        earlier = self._dead_ends.pop(key, None)
        if seen.failed:
            count = 1 + (earlier["count"] if earlier else 0)
            end = {"label": seen.label, "error": seen.error_line, "count": count, "old": False}
            remember(self._dead_ends, key, end, _MOST_DEAD_ENDS)
