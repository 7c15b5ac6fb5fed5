"""Keeps the record that `loopwatch status` shows, once the other steps have had their say."""

from loopwatch.clients.protocol import OTHER, SESSION_START, STOP, TURN_START, Reply
from loopwatch.core import settings
from loopwatch.runtime.outbox import starts_turn
from loopwatch.runtime.transaction import Transaction, activity_key
from loopwatch.storage import activity


def record(transaction: Transaction, reply: Reply) -> None:
    session, agent = transaction.activity, transaction.agent
    agent["last_active"] = transaction.context.now
    agent["calls"] += len(transaction.new_calls)
    session["calls"] = transaction.engine.calls
    session["budgets"] = transaction.budgets or session["budgets"]
    _note_turn(transaction, reply)
    _note_stop(transaction)
    if starts_turn(transaction.hook):
        agent["unresolved"] = []
    if _has_a_loop_to_follow(transaction):
        from loopwatch.runtime import outcome_step

        outcome_step.follow_loops(transaction, reply)
    transaction.records.put(activity_key(transaction.context, transaction.hook), session, activity.KEEP_SECONDS)


def _has_a_loop_to_follow(transaction: Transaction) -> bool:
    if transaction.history_rows or transaction.engine.loops or transaction.hook.returned_agent:
        return True
    return any(not loop["ended_by"] for loop in transaction.agent["loops"])


def _note_turn(transaction: Transaction, reply: Reply) -> None:
    hook, subagents = transaction.hook, transaction.activity["subagents"]
    shows_work = hook.moment != SESSION_START and (hook.moment != OTHER or bool(hook.events))
    if hook.moment == STOP and not reply.send_back:
        transaction.agent["in_turn"] = False
    elif shows_work:
        transaction.agent["in_turn"] = True
    # Not every client says when a subagent ends. One that works on in the background shows it at its next hook.
    main_turn_ends = hook.agent_id is None and hook.moment in (STOP, TURN_START)
    for agent_id, subagent in subagents.items():
        if main_turn_ends or agent_id == hook.returned_agent:
            subagent["in_turn"] = False


def _note_stop(transaction: Transaction) -> None:
    agent = transaction.agent
    stops = [row["summary"] for row in transaction.history_rows if row["action"] == settings.STOP]
    works_again = starts_turn(transaction.hook) or any(not seen.call.refused for seen in transaction.new_calls)
    if stops:
        agent["stopped"] = stops[-1]
    elif works_again and not transaction.outbox.holds_a_stop:
        agent["stopped"] = ""
