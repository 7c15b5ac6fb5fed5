"""Watches for a loop across the sessions of one run. Imported only when `LOOPWATCH_RUN` names one."""

from functools import partial
from typing import TypedDict, cast

from loopwatch.core import across_sessions, jobs, outcomes
from loopwatch.core.across_sessions import Streak, Summary
from loopwatch.core.alerts import Alert
from loopwatch.core.bounded import remember
from loopwatch.core.hashing import digest
from loopwatch.core.safe_text import identifier
from loopwatch.core.settings import LOG, WARN
from loopwatch.runtime import outcome_step
from loopwatch.runtime.transaction import Transaction
from loopwatch.storage import runs
from loopwatch.storage.outcomes import Entry
from loopwatch.storage.store import DAY

_KEEP_SECONDS = 7 * DAY
_MOST_SESSIONS = 20
_MOST_LOOPS = 10
_MOST_NAME = 200


class _AlertedLoop(TypedDict):
    id: str
    mark: jobs.FailureMark
    level: int  # How many sessions have had an alert about it.
    sessions: int
    latest_session: str


class _RunState(TypedDict):
    """What is stored of one run in one project."""

    summaries: dict[str, Summary]  # By session id, the one with the latest call last.
    loops: dict[str, _AlertedLoop]  # By pattern.


def join(transaction: Transaction, run: str) -> None:
    """Note which run the session is part of, for `status`, the history and `scan`."""
    context, name = transaction.context, identifier(run, _MOST_NAME)
    if transaction.activity["run"] != name:
        transaction.activity["run"] = name
        session_id = transaction.hook.session_id
        transaction.afterwards.append(partial(runs.add, context.folders.state, session_id, name, context.now))


def watch(transaction: Transaction, run: str) -> None:
    hook, settings = transaction.hook, transaction.settings
    watches_agent = hook.counted and (hook.agent_id is None or settings["watch_subagents"])
    if not (transaction.new_calls and watches_agent and settings["enabled"] and settings["across_sessions.enabled"]):
        return
    key = f"run:1:{digest(run)}:{digest(transaction.state['project'])}"
    state = cast(_RunState, transaction.records.get(key)) or _RunState(summaries={}, loops={})
    summary = state["summaries"].pop(hook.session_id, None) or across_sessions.new_summary(hook.session_id)
    earlier = list(state["summaries"].values())
    for number, seen in transaction.numbered_calls():
        if transaction.engine.ignores(seen):
            continue
        job = across_sessions.note_call(summary, seen, number)
        if job and (streak := across_sessions.find(earlier, summary, job, settings["across_sessions.limit"])):
            _alert(transaction, state, streak)
    _close_ended_loops(transaction, state, summary)
    remember(state["summaries"], hook.session_id, summary, _MOST_SESSIONS)
    transaction.records.put(key, state, _KEEP_SECONDS)


def _alert(transaction: Transaction, state: _RunState, streak: Streak) -> None:
    failure, hook = streak.failures[-1], transaction.hook
    known = state["loops"].get(failure["pattern"])
    if failure["pattern"] in transaction.dismissed or (known and known["latest_session"] == hook.session_id):
        return
    level = known["level"] + 1 if known else 1
    sessions = known["sessions"] + 1 if known else len(streak.sessions)
    nudge = across_sessions.nudge(streak, sessions)
    alert = Alert(
        call=failure["last_call"],
        agent_id=hook.agent_id,
        detector=across_sessions.NAME,
        action=LOG if transaction.settings["mode"] == LOG else WARN,  # A fresh session has ignored no warning.
        toast=nudge.toast,
        note=nudge.note,
        summary=across_sessions.describe(streak, sessions),
        repeats=sessions,
        loop=0,
        level=level,
        evidence=((failure["last_call"], failure["label"]),),
        silence=f"{across_sessions.NAME}.enabled = false",
        pattern=failure["pattern"],
    )
    transaction.report(alert)
    row = transaction.history_rows[-1]
    row["loop_id"] = known["id"] if known else row["id"]
    loop = _AlertedLoop(
        id=row["loop_id"], mark=failure["mark"], level=level, sessions=sessions, latest_session=hook.session_id
    )
    remember(state["loops"], failure["pattern"], loop, _MOST_LOOPS)


def _close_ended_loops(transaction: Transaction, state: _RunState, summary: Summary) -> None:
    """The session that gets past the failure may never have met it, and so have no alert to follow."""
    for pattern, loop in list(state["loops"].items()):
        job = loop["mark"]["job"]
        failure = summary["failures"].get(job)
        has_new_error = failure is not None and not jobs.is_same_failure(failure["mark"], loop["mark"])
        if not has_new_error and job not in summary["passed"]:
            continue
        del state["loops"][pattern]
        reason = outcomes.NEW_ERROR if has_new_error else outcomes.PASSED
        outcome = outcomes.Outcome(outcomes.RECOVERED, reason, loop["sessions"], loop["level"] - 1, final=True)
        outcome_step.write_down(transaction, Entry(loop["id"], transaction.agent["model"], outcome))
