"""One reading of a session: the engine's loops, what they cost, and the scores."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from loopwatch.clients.records import Abort, Echo, Record, Usage
from loopwatch.core.alerts import Alert, Loop
from loopwatch.core.engine import Engine
from loopwatch.core.events import Call, Text, Turn
from loopwatch.core.safe_text import excerpt, identifier
from loopwatch.forensics.analysis.scores import Scores, verdict
from loopwatch.forensics.costs.spending import Spending
from loopwatch.forensics.reading.sessions import SessionLog
from loopwatch.forensics.reports import UNKNOWN_MODEL, Cost, LoopReport, ModelShare, SessionReport
from loopwatch.forensics.settings import root_of

_LATEST_TIME = 2**35  # Seconds. A larger time is in another unit.


def analyse(session: SessionLog, settings: Mapping[str, Any]) -> SessionReport:
    tally = _Tally(session, settings)
    for record in session.records():
        tally.take(record)
    return tally.report()


class _Tally:
    def __init__(self, session: SessionLog, settings: Mapping[str, Any]) -> None:
        self.session = session
        self.engine = Engine(settings=settings, root=root_of(session.facts.cwd))
        self.spending_by_agent: defaultdict[str | None, Spending] = defaultdict(Spending)
        self.scores: defaultdict[tuple[str | None, str], Scores] = defaultdict(Scores)  # By agent and model.
        self.responses: Counter[str] = Counter()
        self.loops: dict[int, Loop] = {}
        self.first_alerts: dict[int, tuple[Alert, str]] = {}  # With the model at the time.
        self.text_steps: dict[int, list[int]] = {}  # Of the loops that are made of words.
        self.aborts: list[tuple[str, str]] = []
        self.failed = self.refused = 0
        self.started, self.ended = float(_LATEST_TIME), 0.0

    def take(self, record: Record) -> None:
        agent, at = record.agent_id, record.at
        spending = self.spending_by_agent[agent]
        if at is not None and 0 < at < _LATEST_TIME:
            self.started, self.ended = min(self.started, at), max(self.ended, at)
        else:
            at = None
        if isinstance(record, Usage):
            spending.model = record.model or spending.model
            spending.spend(at, record.tokens)
            self.responses[spending.model] += 1 if agent is None else 0  # Subagents do not decide the session's model.
        elif isinstance(record, Abort):
            self.aborts.append((spending.model, excerpt(record.reason, 200)))
        elif not isinstance(record, Echo):
            if alert := self.engine.feed(record):
                self._alerted(alert, isinstance(record, Text))
            self.scores[agent, spending.model].take(record)
            if isinstance(record, Turn):
                spending.end_turn(self.engine.calls, at)
                return
            spending.spend(at)
            if isinstance(record, Call):
                spending.end_call(self.engine.calls)
                if record.refused:
                    self.refused += 1
                elif record.error:
                    self.failed += 1

    def _alerted(self, alert: Alert, by_text: bool) -> None:
        spending = self.spending_by_agent[alert.agent_id]
        if alert.loop not in self.first_alerts:
            self.first_alerts[alert.loop] = alert, spending.model
            if by_text:
                self.text_steps[alert.loop] = []
        if alert.loop in self.text_steps:
            self.text_steps[alert.loop].append(len(spending))
        self._keep_loops()

    def _keep_loops(self) -> None:
        """The engine remembers only its latest loops."""
        self.loops |= {loop.number: loop for loop in self.engine.loops if loop.number in self.first_alerts}

    def _named(self, model: str) -> str:
        """Steps that came before any response, and logs that name their model only once, get the session's."""
        usual = self.responses.most_common(1)[0][0] if self.responses else ""
        return _model_name(model or usual or self.session.facts.model)

    def report(self) -> SessionReport:
        self._keep_loops()
        for spending in self.spending_by_agent.values():
            spending.end_turn(self.engine.calls, None)
        shares: defaultdict[str, ModelShare] = defaultdict(ModelShare)
        loops = self._cost_loops(shares)
        for (_, model), scores in self.scores.items():
            scores.end()
            if scores.think_run or scores.reps:
                share = shares[self._named(model)]
                share.think_run, share.reps = max(share.think_run, scores.think_run), max(share.reps, scores.reps)
        for model, _ in self.aborts:
            shares[self._named(model)].aborts += 1
        every = list(self.scores.values()) or [Scores()]
        worst, think_run = max(every, key=lambda scores: scores.reps), max(scores.think_run for scores in every)
        facts = self.session.facts
        return SessionReport(
            path=str(self.session.path),
            id=facts.session_id,
            client=self.session.client,
            client_version=excerpt(str(facts.version), 40),
            model=self._named(""),
            project=facts.cwd,
            started=datetime.fromtimestamp(self.started, UTC) if self.ended else None,
            ended=datetime.fromtimestamp(self.ended, UTC) if self.ended else None,
            calls=self.engine.calls,
            failed_calls=self.failed,
            refused_calls=self.refused,
            subagents=len(self.spending_by_agent.keys() - {None}),
            loops=loops,
            aborts=[reason for _, reason in self.aborts],
            think_run=think_run,
            reps=worst.reps,
            period=len(worst.unit),
            repeated_text=excerpt(worst.unit.decode(errors="ignore"), 200),
            intent=sum(scores.intent for scores in every),
            identical_calls=max(scores.identical_calls for scores in every),
            verdict=verdict(worst.reps, think_run, caught=bool(loops or self.aborts)),
            total=Cost.of(share.total for share in shares.values()),
            in_loops=Cost.of(share.in_loops for share in shares.values()),
            by_model=shares,
        )

    def _cost_loops(self, shares: defaultdict[str, ModelShare]) -> list[LoopReport]:
        """Report each loop, and share all steps out among the models. A step in two loops counts once."""
        looped: defaultdict[str | None, set[int]] = defaultdict(set)
        reports = []
        for number, loop in sorted(self.loops.items()):
            (alert, model), spending = self.first_alerts[number], self.spending_by_agent[loop.agent_id]
            words = self.text_steps.get(number)
            steps = spending.steps_between(loop.first_call, loop.last_call)
            if words:  # Its `first_call` is the one before the words, and no part of the loop.
                steps = range(words[0], max(words[-1] + 1, steps.stop))
            looped[loop.agent_id].update(steps)
            shares[self._named(model)].loops += 1
            reports.append(
                LoopReport(
                    kind="text" if words else "tool",
                    detector=loop.detector,
                    summary=loop.summary,
                    agent_id=loop.agent_id,
                    model=self._named(model),
                    first_call=loop.first_call,
                    last_call=loop.last_call,
                    alert_call=alert.call,
                    evidence=[call for call, _ in alert.evidence],
                    toast=alert.toast,
                    note=alert.note,
                    cost=spending.cost(steps),
                )
            )
        for agent, spending in self.spending_by_agent.items():
            for model, own in spending.steps_by_model().items():
                if (total := spending.cost(own)) != Cost():
                    share = shares[self._named(model)]
                    share.total = Cost.of([share.total, total])
                    share.in_loops = Cost.of([share.in_loops, spending.cost(looped[agent].intersection(own))])
        return reports


def _model_name(model: object) -> str:
    return identifier(str(model), 80) or UNKNOWN_MODEL
