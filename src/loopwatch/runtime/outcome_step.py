"""Follows each loop from its first alert, and writes down what becomes of it. Imported only once there is a loop."""

from functools import partial

from loopwatch.clients.protocol import SESSION_START, STOP, Hook, Reply
from loopwatch.core import outcomes
from loopwatch.core.outcomes import FollowedLoop
from loopwatch.runtime.outbox import starts_turn
from loopwatch.runtime.transaction import Transaction
from loopwatch.storage import history
from loopwatch.storage import outcomes as outcomes_file

_MOST_LOOPS = 8


def follow_loops(transaction: Transaction, reply: Reply) -> None:
    hook, agent = transaction.hook, transaction.agent
    returned = transaction.activity["subagents"].get(hook.returned_agent or "")
    returned_loops = returned["loops"] if returned else []
    before = {loop["id"]: outcomes.outcome_of(loop) for loop in (*agent["loops"], *returned_loops)}

    if _cuts_a_turn_short(hook):
        for loop in agent["loops"]:
            outcomes.on_turn_end(loop, outcomes.BY_PERSON)
    alerted = [_take_alert(transaction, row) for row in transaction.history_rows if row["detector"] != history.CONTRACT]
    _take_calls(transaction)
    if ended_by := _who_ends_the_turn(transaction, reply):
        for loop in agent["loops"]:
            # The note of an alert at a stop is held for the next turn, and so is the judgement of its loop.
            loop["spans_turns"] = loop["spans_turns"] or (loop in alerted and hook.moment == STOP)
            outcomes.on_turn_end(loop, ended_by)
    for loop in returned_loops:
        outcomes.on_turn_end(loop, outcomes.BY_AGENT)

    for owner in filter(None, (agent, returned)):
        for loop in owner["loops"]:
            if (outcome := outcomes.outcome_of(loop)) != before.get(loop["id"]):
                write_down(transaction, outcomes_file.Entry(loop["id"], owner["model"], outcome))
    del agent["loops"][:-_MOST_LOOPS]
    agent["unresolved"] = [loop["id"] for loop in agent["loops"] if _is_unresolved(transaction, loop, alerted)]


def write_down(transaction: Transaction, entry: outcomes_file.Entry) -> None:
    context = transaction.context
    transaction.afterwards.append(partial(outcomes_file.add, context.folders.state, entry, context.now))


def _is_unresolved(transaction: Transaction, loop: FollowedLoop, alerted: list[FollowedLoop]) -> bool:
    if not loop["ended_by"]:
        return outcomes.is_going_on(loop)
    is_of_this_turn = loop in alerted or loop["id"] in transaction.agent["unresolved"]
    return is_of_this_turn and outcomes.outcome_of(loop).name != outcomes.RECOVERED


def _take_alert(transaction: Transaction, row: history.AlertRow) -> FollowedLoop:
    """Find or begin the alert's loop, and give the alert that loop's id."""
    loops = transaction.agent["loops"]
    loop = next((loop for loop in loops if _is_about(row, loop)), None)
    if loop is None:
        loop = outcomes.follow(
            row["loop_id"] or row["id"],
            number=row["loop"],
            detector=row["detector"],
            pattern=row["pattern"],
            summary=row["summary"],
            repeats=row["repeats"],
            alert_call=row["call"],
        )
        loop["calls_after"] = row["level"] - 1  # A loop across sessions has had alerts in earlier ones.
        loops.append(loop)
    elif not (row["loop"] and transaction.new_calls):
        # No call that the engine counted brought this alert: it is a refused attempt, the model's words or a verdict.
        outcomes.on_repeat(loop, row["repeats"], row["summary"])
    row["loop_id"] = loop["id"]
    return loop


def _is_about(row: history.AlertRow, loop: FollowedLoop) -> bool:
    if row["loop"]:
        return row["loop"] == loop["number"]
    if row["loop_id"]:
        return row["loop_id"] == loop["id"]
    return row["detector"] == loop["detector"] and outcomes.is_going_on(loop)


def _take_calls(transaction: Transaction) -> None:
    spans = {span.number: span for span in transaction.engine.loops}
    for number, seen in transaction.numbered_calls():
        for loop in transaction.agent["loops"]:
            outcomes.on_call(loop, seen, number, spans.get(loop["number"]))


def _cuts_a_turn_short(hook: Hook) -> bool:
    """A turn that is still open at the next prompt, or when the session is resumed, did not end by itself."""
    is_resumed = hook.moment == SESSION_START and not hook.events
    return starts_turn(hook) or is_resumed


def _who_ends_the_turn(transaction: Transaction, reply: Reply) -> str:
    if transaction.agent["stopped"]:
        return outcomes.BY_LOOPWATCH
    return outcomes.BY_AGENT if transaction.hook.moment == STOP and not reply.send_back else ""
