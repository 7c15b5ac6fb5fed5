"""The judge over a past run: the questions that the hooks would have asked, and the alerts that the answers make."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from loopwatch.core.alerts import Alert
from loopwatch.core.engine import Engine
from loopwatch.core.events import Call, Compact, Event, Turn
from loopwatch.core.observation import Observation, observe
from loopwatch.judge import schedule, window
from loopwatch.judge.entry import Entry
from loopwatch.judge.question import question_about, subject_of
from loopwatch.judge.schedule import Schedule, Warnings
from loopwatch.judge.verdict import Subject, Verdict, alert_of, is_loop


@dataclass
class Question:
    """An answer is taken to arrive with the agent's next call, as a quick model's would."""

    text: str
    subject: Subject
    call: int  # How many calls the run had made when it was asked.
    turn: int  # Shared by the questions about one agent's turn.
    answered_at: int | None = None  # None if the turn ended first.
    turn_call: int = 0  # The same moment, in the agent's own calls of that turn.
    has_moved_on: bool = False
    is_wanted: bool = False  # It has not moved on, and no rule has just warned it.


@dataclass
class _Turn:
    number: int
    schedule: Schedule = field(default_factory=schedule.new_schedule)
    entries: deque[Entry] = field(default_factory=lambda: deque(maxlen=window.MOST_CALLS))
    waiting: Question | None = None
    compacted: bool = False


class Review:
    """Runs the engine over a run's events, and keeps the rules' alerts and the judge's questions."""

    def __init__(
        self, settings: Mapping[str, Any], root: str, events: Iterable[Event], dismissed: Collection[str] = ()
    ) -> None:
        self.settings = settings
        self._dismissed = dismissed
        self.questions: list[Question] = []
        self.rule_alerts: list[Alert] = []
        gathering = _Gathering(self, Engine(settings, root, dismissed))
        for event in events:
            gathering.feed(event)
        self.calls = gathering.engine.calls

    def opinions(
        self, verdicts: Mapping[str, Verdict | None], settings: Mapping[str, Any], *, beside_rules: bool = True
    ) -> list[tuple[Alert, Verdict]]:
        """The judge's alerts, each with its verdict. `verdicts` are by the text of their question.

        `beside_rules` holds a verdict back when a rule has just warned. Without it, the judge is measured alone.
        """
        warnings: dict[int, Warnings] = defaultdict(schedule.no_warnings)
        found = []
        for question in self.questions:
            verdict = verdicts.get(question.text)
            applies = question.is_wanted if beside_rules else not question.has_moved_on
            if verdict and question.answered_at and applies:
                looping = is_loop(verdict, settings)
                if level := schedule.take_verdict(warnings[question.turn], question.turn_call, is_loop=looping):
                    alert = alert_of(verdict, question.subject, settings, call=question.answered_at, level=level)
                    found.append((alert, verdict))
        return [(alert, verdict) for alert, verdict in found if alert.pattern not in self._dismissed]


class _Gathering:
    """What the hooks would remember while the run goes on. It holds whole calls, so it does not outlive the reading."""

    def __init__(self, review: Review, engine: Engine) -> None:
        self.engine = engine
        self._review = review
        self._turns: dict[str | None, _Turn] = {}
        self._turn_count = 0

    def feed(self, event: Event) -> None:
        if isinstance(event, Turn):
            self._turns.pop(event.agent_id, None)
        turn = self._turn(event.agent_id)
        if isinstance(event, Compact):
            turn.compacted = True
        seen = observe(event) if isinstance(event, Call) and not self.engine.has_seen(event) else None
        alert = self.engine.feed(seen or event)
        is_counted = seen is not None and schedule.counts(seen, self.engine, self._review.settings)
        if seen and is_counted:
            self._count(turn, seen)
        if alert:
            self._review.rule_alerts.append(alert)
            schedule.note_alert(turn.schedule)
        if is_counted:
            self._deliver(turn)
            self._ask_if_due(turn, event.agent_id)

    def _turn(self, agent_id: str | None) -> _Turn:
        if agent_id not in self._turns:
            self._turn_count += 1
            self._turns[agent_id] = _Turn(self._turn_count)
        return self._turns[agent_id]

    def _count(self, turn: _Turn, seen: Observation) -> None:
        turn.entries.append(Entry(seen, after_compaction=turn.compacted))
        turn.compacted = False
        schedule.count_call(turn.schedule, seen, self.engine.suspicion(seen.call.agent_id))

    def _deliver(self, turn: _Turn) -> None:
        if question := turn.waiting:
            question.answered_at, question.turn_call = self.engine.calls, turn.schedule["calls"]
            question.has_moved_on = turn.schedule["moved_on"]
            question.is_wanted = schedule.wants_verdict(turn.schedule)
            turn.waiting = None

    def _ask_if_due(self, turn: _Turn, agent_id: str | None) -> None:
        if (
            not schedule.is_due(turn.schedule)
            or len(self._review.questions) >= self._review.settings["judge.max_questions"]
        ):
            return
        schedule.note_question(turn.schedule, self.engine.suspicion(agent_id))
        entries = list(turn.entries)
        subject = subject_of(entries, self.engine.recent_steps(agent_id), agent_id, "")
        turn.waiting = Question(question_about(entries), subject, self.engine.calls, turn.number)
        self._review.questions.append(turn.waiting)
