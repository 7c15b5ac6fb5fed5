"""What is remembered of one agent, all of it bounded, and the detectors that watch it."""

from collections.abc import Mapping
from typing import Any

from loopwatch.core.bounded import remember
from loopwatch.core.detectors import DETECTORS
from loopwatch.core.detectors.base import Finding, Step
from loopwatch.core.events import Text
from loopwatch.core.novelty import Seen, judge, since_last_time
from loopwatch.core.observation import EDIT, SHELL, Observation

_MOST_STEPS = 40
_MOST_CALL_IDS = 200
_MOST_DEAD_ENDS = 20
PLAIN_RULES = ("failing_command", "rework")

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
        self._known = Seen(*stored.get("known", ()))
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
            "known": self._known.dump(),
            "detectors": {detector.name: detector.state for detector in self._detectors if detector.state},
        }

    def has_seen(self, call_id: str | None) -> bool:
        return call_id in self._call_ids

    def note_id(self, call_id: str | None) -> None:
        if call_id:
            remember(self._call_ids, call_id, 0, _MOST_CALL_IDS)

    def on_call(self, seen: Observation, number: int) -> Findings:
        between = since_last_time(seen, self.steps)
        if seen.waits and between is not self.steps and any(step.kind == EDIT and step.changes for step in between):
            seen = seen._replace(waits=False)  # A pause in each round of patching does not make the round a poll.
        self.steps.append(judge(seen, number, between, self._known))
        del self.steps[:-_MOST_STEPS]
        self._track_dead_end(seen)
        findings = {}
        for detector in self._detectors:
            if finding := detector.on_call(seen, self.steps):
                findings[detector.name] = finding
        if not self._settings["progress_aware"] and (seen.call.error if seen.kind == SHELL else seen.changes):
            return {name: finding for name, finding in findings.items() if name in PLAIN_RULES}
        return findings

    def on_text(self, text: Text, calls: int) -> Findings:
        return {detector.name: found for detector in self._detectors if (found := detector.on_text(text, calls))}

    def on_turn(self, at: float | None) -> None:
        if self.steps:
            self._dead_ends = {key: end | {"old": True} for key, end in self._dead_ends.items() if not end["old"]}
        self.steps, self._known = [], Seen()
        for detector in self._detectors:
            detector.on_turn(at)

    def on_compact(self) -> None:
        self._known = Seen()
        for detector in self._detectors:
            detector.on_compact()

    def on_notification(self) -> None:
        for detector in self._detectors:
            detector.on_notification()

    def dead_ends(self) -> list[str]:
        """What failed in one way more than once, in this turn or the last, and has not worked since."""
        repeated = [end for end in self._dead_ends.values() if end["count"] > 1]
        return [
            f"`{end['label']}` failed {end['count']} times, last with: {end['error']}"
            + " (files have changed since)" * ("edited" in end)
            for end in repeated[-6:]
        ]

    def _track_dead_end(self, seen: Observation) -> None:
        key = seen.paths[0] if seen.kind == EDIT else seen.signature
        earlier = self._dead_ends.pop(key, None)
        if seen.changes:
            for end in self._dead_ends.values():
                end["edited"] = True
        if seen.failed:
            count = 1 + (earlier["count"] if earlier and (seen.kind == EDIT or earlier["result"] == seen.result) else 0)
            end = {"label": seen.label, "error": seen.error_line, "result": seen.result, "count": count, "old": False}
            remember(self._dead_ends, key, end, _MOST_DEAD_ENDS)
