"""Asks the judge, and delivers its verdicts. Imported only when `judge.enabled` is set.

No hook waits for the model. One hook starts `judge_process`, which leaves its answer in the store for a later one.
"""

from typing import Any

from loopwatch.clients.protocol import STOP, Reply
from loopwatch.core.events import Turn
from loopwatch.core.observation import Observation
from loopwatch.judge import schedule
from loopwatch.runtime import judge_records
from loopwatch.runtime.judge_records import JudgedAgent, JudgedSession
from loopwatch.runtime.transaction import Transaction
from loopwatch.storage.store import DAY

_START_UP_SECONDS = 30  # What the process may take besides the question, on a busy machine.
_AGENT_SECONDS = 7 * DAY


def consult(transaction: Transaction) -> None:
    """With the store locked, once the engine has had the hook's events."""
    hook, records, client = transaction.hook, transaction.records, transaction.context.client
    if not hook.counted:
        return
    session = judge_records.session_of(records, client, hook.session_id)
    agent = judge_records.agent_of(records, client, hook.session_id, hook.agent_id)
    calls = [seen for seen in transaction.new_calls if schedule.counts(seen, transaction.engine, transaction.settings)]

    _follow(transaction, agent, calls)
    if agent["question"]:
        _collect(transaction, session, agent)
    if calls and not agent["question"] and schedule.is_due(agent["schedule"]):
        _ask(transaction, session, agent, calls)
    if session["problem"] and not session["told_of_problem"] and not transaction.muted:
        session["told_of_problem"] = True
        problem = session["problem"].rstrip(".")
        _toast(transaction, f"the judge gave no verdict: {problem}. The rules carry on. See `loopwatch doctor`.")

    records.put(judge_records.session_key(client, hook.session_id), dict(session))
    records.put(judge_records.agent_key(client, hook.session_id, hook.agent_id), dict(agent), _AGENT_SECONDS)


def _follow(transaction: Transaction, agent: JudgedAgent, calls: list[Observation]) -> None:
    hook = transaction.hook
    starts_turn = any(isinstance(event, Turn) for event in hook.events)
    if starts_turn:
        agent["schedule"], agent["warnings"] = schedule.new_schedule(), schedule.no_warnings()
    if starts_turn or hook.moment == STOP:
        schedule.note_turn_end(agent["schedule"])
    for seen in calls:
        schedule.count_call(agent["schedule"], seen, transaction.engine.suspicion(hook.agent_id))
    if transaction.history_rows:
        schedule.note_alert(agent["schedule"])


def _collect(transaction: Transaction, session: JudgedSession, agent: JudgedAgent) -> None:
    hook, context = transaction.hook, transaction.context
    key = judge_records.answer_key(context.client, hook.session_id, agent["question"])
    answer = transaction.records.get(key)
    if not answer:
        if context.now > agent["deadline"]:
            agent["question"] = 0
            judge_records.note_failure(session, "the process that asks it did not finish", context.now)
        return
    is_news = "verdict" in answer and schedule.wants_verdict(agent["schedule"])
    # A note that was held back for a later hook might reach the agent in its next turn.
    if is_news and not hook.can_note:
        return
    agent["question"] = 0
    transaction.records.delete(key)
    if is_news:
        _deliver(transaction, agent, answer)


def _deliver(transaction: Transaction, agent: JudgedAgent, answer: dict[str, Any]) -> None:
    from loopwatch.judge.verdict import Subject, Verdict, alert_of, is_loop

    verdict, subject, settings = Verdict(*answer["verdict"]), Subject(*answer["subject"]), transaction.settings
    if level := schedule.take_verdict(
        agent["warnings"], agent["schedule"]["calls"], is_loop=is_loop(verdict, settings)
    ):
        alert = alert_of(verdict, subject, settings, call=transaction.engine.calls, level=level)
        transaction.report(alert, **verdict.details)


def _ask(transaction: Transaction, session: JudgedSession, agent: JudgedAgent, calls: list[Observation]) -> None:
    hook, context, settings = transaction.hook, transaction.context, transaction.settings
    if transaction.muted or context.now < session["paused_until"]:
        return
    if session["questions"] >= settings["judge.max_questions"]:
        if session["questions"] and not session["told_of_cap"]:
            session["told_of_cap"] = True
            _toast(transaction, "the judge has reached `judge.max_questions` for this session. The rules carry on.")
        return
    session["questions"] += 1
    agent["question"] = session["questions"]
    agent["deadline"] = context.now + settings["judge.timeout_seconds"] + _START_UP_SECONDS
    schedule.note_question(agent["schedule"], transaction.engine.suspicion(hook.agent_id))

    from loopwatch.runtime import detached

    errand = judge_records.Errand(
        question=agent["question"],
        client=context.client,
        session_id=hook.session_id,
        agent_id=hook.agent_id,
        agent_name=hook.agent_name,
        log_path=hook.log_path,
        root=transaction.state["project"],
        folders=context.folders,
        settings=dict(settings),
        latest_calls=[seen.call for seen in calls],
        steps=transaction.engine.recent_steps(hook.agent_id),
    )
    transaction.afterwards.append(
        lambda: detached.start("loopwatch.runtime.judge_process", errand, context.folders.config, context.environ)
    )


def _toast(transaction: Transaction, text: str) -> None:
    transaction.outbox.add(Reply(toast=f"loopwatch: {text}"))
