"""Turns findings into alerts: one for each loop, firmer when it has tripled, and blocking only after a warning.

A loop is a dict, stored with its agent. `sources` holds each finding that is part of it, with its count when the
loop was last spoken of and its latest count. `warned_of` holds those that the agent has been told of.
"""

from collections.abc import Mapping
from typing import Any

from loopwatch.core import denials, wording
from loopwatch.core.agent import PLAIN_RULES, Agent, Findings
from loopwatch.core.alerts import Alert, Nudge
from loopwatch.core.bounded import remember
from loopwatch.core.detectors.base import MOST_EVIDENCE, Finding, Step
from loopwatch.core.observation import Observation
from loopwatch.core.settings import DENY, LOG, MODES, STOP, WARN, mode_of

_MOST_LOOPS = 8
_MOST_CALLS = 40
_ESCALATION = 3
_STEPS_STILL_ACTIVE = 5
_CROSS_TURN = ("repeated_turns", "announcing")

LoopState = dict[str, Any]


def _source(detector: str, finding: Finding) -> str:
    return f"{detector} {finding.key}"


def _is_part_of(loop: LoopState, detector: str, finding: Finding, steps: list[Step]) -> bool:
    if finding.calls[0] > loop["last"]:
        return False  # It began after that loop ended: a relapse gets a warning of its own.
    if _source(detector, finding) in loop["sources"]:
        return True
    if detector == loop["detector"]:
        return False
    if not set(finding.calls).isdisjoint(loop["calls"]):
        return True
    # Patches and the test runs between them are different calls of one loop.
    interleaved = any(loop["first"] < call < loop["last"] for call in finding.calls)
    return interleaved and bool(steps) and loop["last"] >= steps[-_STEPS_STILL_ACTIVE:][0].number


def start_turn(agent: Agent) -> None:
    """Lift denials, and keep only the loops that run from turn to turn."""
    agent.loops = [loop for loop in agent.loops if any(key.startswith(_CROSS_TURN) for key in loop["sources"])]
    for loop in agent.loops:
        loop["blocked"] = []


def _goes_on(loop: LoopState, findings: Findings, seen: Observation | None) -> bool:
    """Whether this is more of what the agent was warned of. The rereading that a note asks for is not."""
    warned_of = any(_source(name, finding) in loop["warned_of"] for name, finding in findings.items())
    return warned_of or bool(loop["warned_of"] and loop["failing"] and seen and seen.failed)


class Policy:
    def __init__(self, settings: Mapping[str, Any], root: str, loop_count: int) -> None:
        self._settings = settings
        self._root = root
        self.loop_count = loop_count

    def respond(
        self, agent: Agent, agent_id: str | None, findings: Findings, seen: Observation | None, number: int
    ) -> Alert | None:
        mode = max((mode_of(self._settings, name) for name in findings), key=MODES.index)
        detector = next(name for name in findings if mode_of(self._settings, name) == mode)
        finding = findings[detector]
        loop = self._loop_for(agent, findings, detector)
        goes_on, batch = _goes_on(loop, findings, seen), seen.call.batch if seen else None
        # The note asks for one deliberate change, so the first try after one is no defiance.
        first_try = loop.pop("just_lifted", False) if goes_on else False
        ignored = goes_on and (batch is None or batch != loop["batch"]) and not (first_try and loop["lifts"] == 1)
        tripled = self._absorb(loop, findings, number)
        loop.update(summary=finding.summary, advice=finding.advice, repeats=finding.repeats)
        if loop["detector"] in findings:
            loop["title"] = findings[loop["detector"]].summary
        if goes_on or not loop["warned_of"]:
            loop["failing"] = bool(seen and seen.failed)
            if seen and mode in (DENY, STOP):
                denials.block(loop, finding, seen, agent.steps)
                loop["blocker"] = detector
        first = not loop["level"] or (mode != LOG and not loop["warned_of"])
        stops = mode == STOP and ignored
        if not (first or stops or (tripled and self._settings["progress_aware"])):
            return None
        who = wording.subagent_title(agent_id, agent.name) if agent_id else ""
        nudge = wording.stop(finding.summary, who) if stops else wording.warning(finding, who, again=not first)
        alike = len({step.label for step in agent.steps if step.number in finding.calls}) == 1
        loop.update(batch=batch, level=1 if first else loop["level"] + 1)
        if mode != LOG:
            loop["warned_of"] = list(loop["sources"])
        loop["silence"] = wording.silence(findings, seen if alike else None, self._root)
        for counts in loop["sources"].values():
            counts[0] = counts[1]
        return _alert(
            agent, agent_id, loop, detector, STOP if stops else min(mode, WARN, key=MODES.index), nudge, number
        )

    def refuse(self, agent: Agent, agent_id: str | None, pending: Observation, number: int) -> Alert | None:
        """The denial of a call that is about to repeat a loop which the agent was warned of."""
        batch = pending.call.batch
        for loop in agent.loops:
            if not denials.covers(loop, pending) or (batch is not None and batch == loop["batch"]):
                continue
            mode = mode_of(self._settings, loop["blocker"])
            if mode not in (DENY, STOP):
                continue
            who = wording.subagent_title(agent_id, agent.name) if agent_id else ""
            loop.update(last=number, level=loop["level"] + 1, denials=loop["denials"] + 1)
            if mode == STOP:
                nudge = wording.stop(loop["summary"], who)
            else:
                nudge = wording.denial(loop["summary"], loop["advice"], who)
                if loop["denials"] not in (_ESCALATION**power for power in range(8)):
                    nudge = nudge._replace(toast="")
            return _alert(agent, agent_id, loop, loop["blocker"], mode, nudge, number)
        return None

    def _loop_for(self, agent: Agent, findings: Findings, detector: str) -> LoopState:
        for known in agent.loops[::-1]:
            if not self._settings["progress_aware"] and detector in PLAIN_RULES and detector != known["detector"]:
                continue
            if any(_is_part_of(known, name, finding, agent.steps) for name, finding in findings.items()):
                return known
        self.loop_count += 1
        loop: LoopState = {
            "number": self.loop_count,
            "detector": detector,
            "first": findings[detector].calls[0],
            "calls": [],
            "sources": {},
            "blocked": [],
            "level": 0,
            "denials": 0,
            "lifts": 0,
            "warned_of": [],
            "batch": None,
        }
        agent.loops = [*agent.loops[1 - _MOST_LOOPS :], loop]
        return loop

    @staticmethod
    def _absorb(loop: LoopState, findings: Findings, number: int) -> bool:
        """Add findings to a loop, and say whether one has tripled since the loop was last spoken of."""
        tripled = False
        for name, finding in findings.items():
            spoken_at, _ = loop["sources"].get(_source(name, finding), (finding.repeats, 0))
            remember(loop["sources"], _source(name, finding), [spoken_at, finding.repeats], most=20)
            tripled = tripled or finding.repeats >= _ESCALATION * spoken_at
            loop["calls"] = sorted({*loop["calls"], *finding.calls})[-_MOST_CALLS:]
        loop["last"] = number
        return tripled


def _alert(
    agent: Agent, agent_id: str | None, loop: LoopState, detector: str, action: str, nudge: Nudge, number: int
) -> Alert:
    evidence = [(step.number, step.label) for step in agent.steps if step.number in loop["calls"]]
    return Alert(
        call=number,
        agent_id=agent_id,
        detector=detector,
        action=action,
        toast=nudge.toast,
        note=nudge.note,
        summary=loop["summary"],
        repeats=loop["repeats"],
        loop=loop["number"],
        level=loop["level"],
        evidence=tuple(evidence[-MOST_EVIDENCE:]),
        silence=loop["silence"],
    )
