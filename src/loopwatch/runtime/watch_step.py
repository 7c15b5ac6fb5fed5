"""Gives one hook's events to the engine, and the person what they should hear once in a session."""

from loopwatch.clients.protocol import SESSION_START, TURN_START, Hook, Reply
from loopwatch.core.detectors import DETECTORS
from loopwatch.core.events import Call, Compact
from loopwatch.core.hashing import digest
from loopwatch.core.observation import Observation, observe
from loopwatch.core.safe_text import excerpt
from loopwatch.core.settings import STOP, mode_of, needs_before_tool
from loopwatch.runtime.transaction import Transaction
from loopwatch.storage import project

_MOST_NOTICES = 20
_MISSING_HOOK = (
    "loopwatch: your settings refuse calls (`deny`, `stop` or a contract), but the before-tool hook is not "
    "registered. Run `loopwatch install` again."
)

Observed = dict[int, Observation]  # By the `id()` of a call.


def observe_calls(hook: Hook) -> Observed:
    """Reading output is slow, so it is done before the store is locked."""
    calls = [event for event in hook.events if isinstance(event, Call)]
    return {id(call): observe(call._replace(cwd=call.cwd or hook.cwd)) for call in calls}


def watch(transaction: Transaction, observed: Observed) -> None:
    hook, outbox = transaction.hook, transaction.outbox
    if not _may_stop(transaction):
        outbox.release()
    for event in hook.events:
        if isinstance(event, Call):
            _take_call(transaction, event, observed)
        elif hook.counted:
            if alert := transaction.engine.feed(event._replace(agent_id=hook.agent_id, at=transaction.context.now)):
                transaction.report(alert)
            if isinstance(event, Compact):
                outbox.add(Reply(note=transaction.engine.hand_over(hook.agent_id)))
    # The agent has not yet seen a warning that this same hook raised, so its next call is not refused for it.
    just_warned = bool(transaction.history_rows)
    if hook.pending and hook.counted and not just_warned and not outbox.is_stopped:
        _check(transaction, _with_owner(transaction, hook.pending))


def _may_stop(transaction: Transaction) -> bool:
    if "contract" in transaction.state:
        return True
    return any(mode_of(transaction.settings, detector.name) == STOP for detector in DETECTORS)


def _with_owner(transaction: Transaction, call: Call) -> Call:
    hook = transaction.hook
    return call._replace(
        agent_id=hook.agent_id, batch=call.batch or hook.batch, cwd=call.cwd or hook.cwd, at=transaction.context.now
    )


def _take_call(transaction: Transaction, event: Call, observed: Observed) -> None:
    call = _with_owner(transaction, event)
    if transaction.engine.has_seen(call):
        return
    observation = (observed.get(id(event)) or observe(call))._replace(call=call)
    transaction.new_calls.append(observation)
    if alert := transaction.engine.take(observation, counted=transaction.hook.counted):
        transaction.report(alert)


def _check(transaction: Transaction, pending: Call) -> None:
    """A hook that is registered twice gets the same denial twice, and it is counted and recorded once."""
    denied_id, reason = transaction.state["denied"]
    if pending.call_id and pending.call_id == denied_id:
        transaction.outbox.add(Reply(deny=reason))
    elif alert := transaction.engine.check(pending):
        transaction.state["denied"] = (pending.call_id, alert.note)
        transaction.report(alert, refuses_call=True)


def give_notices(transaction: Transaction, settings_problems: list[str]) -> None:
    if transaction.muted:
        return
    state, moment = transaction.state, transaction.hook.moment
    if moment in (SESSION_START, TURN_START) and not state["greeted"]:
        state["greeted"] = True
        transaction.outbox.add(Reply(toast=project.sum_up_stops(transaction.records, state["project"])))
    if settings_problems:
        first, *others = settings_problems
        more = f" `loopwatch config` shows {len(others)} more." if others else ""
        _tell_once(transaction, f"loopwatch: {excerpt(first, 400)}.{more}")
    if moment == TURN_START and transaction.context.lacks_before_tool and needs_before_tool(transaction.settings):
        _tell_once(transaction, _MISSING_HOOK)


def _tell_once(transaction: Transaction, notice: str) -> None:
    told = transaction.state["told"]
    if digest(notice) not in told:
        transaction.state["told"] = [*told[-_MOST_NOTICES:], digest(notice)]
        transaction.outbox.add(Reply(toast=notice))
