"""One hook's work, in order: what is slow before the lock, one transaction, and the history after it."""

import json
from typing import NamedTuple

from loopwatch.clients import session_owner
from loopwatch.clients.protocol import Hook, Reply, UnknownHostError, UnknownPayloadError
from loopwatch.core.safe_text import excerpt
from loopwatch.core.state import STATE_VERSION
from loopwatch.runtime import contract_step, status_step, watch_step
from loopwatch.runtime.transaction import Context, Transaction, activity_key, session_state
from loopwatch.storage import settings, store
from loopwatch.storage.folders import project_root
from loopwatch.storage.store import DAY, Records

_AGENT_SECONDS = 7 * DAY
_KEPT_THROUGH_A_RESET = ("project", "contract")


_Handled = tuple[Transaction, Reply]


class _Prepared(NamedTuple):
    """What is worked out before the store is locked."""

    root: str
    settings: settings.Resolved
    contract: contract_step.Prepared | None
    observed: watch_step.Observed


def session_key(client: str, session_id: str) -> str:
    return f"session:{session_owner(client)}:{session_id}"


def _agent_key(context: Context, hook: Hook) -> str:
    """With the version of the engine's state, so that two releases that share a store each keep their own counts."""
    return f"agent:{STATE_VERSION}:{session_owner(context.client)}:{hook.session_id}:{hook.agent_id or ''}"


def answer(context: Context, hook: Hook) -> str:
    """The text for stdout, or "" for silence."""
    try:
        handled = store.using(context.folders.state, context.now, lambda records: _handle(context, hook, records))
    except Exception as error:
        warning = _warn_of_fault(context, hook, error)
        reply = _with_toast(contract_step.on_fault(context, hook, error), warning)
    else:
        if handled is None:
            return ""
        transaction, reply = handled
        hook = transaction.hook  # As the adapter placed it.
        try:
            _publish(transaction)
        except Exception as error:
            reply = _with_toast(reply, _warn_of_fault(context, hook, error))
    return context.adapter.answer(hook, reply) if any(reply) else ""


def _handle(context: Context, hook: Hook, records: Records) -> _Handled | None:
    """None if loopwatch is switched off here, or the adapter skips the event."""
    key = session_key(context.client, hook.session_id)
    stored = records.get(key)
    root = stored.get("project") or project_root(hook.cwd)
    resolved = settings.load(context.folders, root, context.environ, records)
    contract = contract_step.prepare(context, hook, records, session_state(root, stored), resolved.values)
    if contract is None and not resolved.values["enabled"]:
        return None
    prepared = _Prepared(root, resolved, contract, watch_step.observe_calls(hook))
    try:
        with records:
            return _update_session(context, hook, records, prepared)
    except (LookupError, TypeError, AttributeError):
        # State of a shape that this release does not know would fail again on every call.
        records.delete(_agent_key(context, hook))
        records.delete(activity_key(context, hook))
        records.put(key, {field: stored[field] for field in _KEPT_THROUGH_A_RESET if field in stored})
        raise


def _update_session(context: Context, hook: Hook, records: Records, prepared: _Prepared) -> _Handled | None:
    key = session_key(context.client, hook.session_id)
    stored = records.get(key)  # Again, since another hook may have got the lock first.
    if not stored:
        records.delete_expired()
    state = session_state(prepared.root, stored)
    if prepared.contract is not None:
        contract_step.pin(state, prepared.contract)
    handled = None
    if placed := context.adapter.place(hook, state["adapter"]):
        handled = _run_steps(Transaction(context, placed, records, state, prepared.settings.values), prepared)
    records.put(key, state)
    return handled


def _run_steps(transaction: Transaction, prepared: _Prepared) -> _Handled:
    hook, state, records = transaction.hook, transaction.state, transaction.records
    agent_key = _agent_key(transaction.context, hook)
    transaction.engine.restore(state["totals"], hook.agent_id, records.get(agent_key), hook.agent_name)

    if run := transaction.context.environ.get("LOOPWATCH_RUN", "").strip():
        from loopwatch.runtime import run_step

        run_step.join(transaction, run)
    watch_step.give_notices(transaction, prepared.settings.problems)
    watch_step.watch(transaction, prepared.observed)
    if run:
        run_step.watch(transaction, run)
    if transaction.settings["judge.enabled"]:
        from loopwatch.runtime import judge_step

        judge_step.consult(transaction)
    contract_step.enforce(transaction, prepared.contract)

    state["totals"], agent = transaction.engine.dump(hook.agent_id)
    records.put(agent_key, agent, _AGENT_SECONDS)
    reply = transaction.outbox.deliver()
    status_step.record(transaction, reply)
    return transaction, reply


def _publish(transaction: Transaction) -> None:
    if transaction.history_rows or transaction.afterwards:
        from loopwatch.runtime.publishing import publish

        publish(transaction.context, transaction.history_rows, transaction.settings, transaction.afterwards)


def log_fault(error: Exception, folder: str, now: float, client: str) -> None:
    from loopwatch.storage import faults, unknown_hosts

    if isinstance(error, UnknownHostError):
        unknown_hosts.note(folder, str(error))  # No fault: another program also runs this client's hooks.
        return
    is_bad_payload = isinstance(error, UnknownPayloadError | json.JSONDecodeError)
    faults.record(folder, now, f"skipped a payload: {error}" if is_bad_payload else faults.describe(error), client)


def _warn_of_fault(context: Context, hook: Hook, error: Exception) -> str:
    """Log a fault. Returns a toast the first time in a session, so that a dead watcher is not taken for a quiet one."""
    from loopwatch.storage import faults

    log_fault(error, context.folders.state, context.now, context.client)
    worth_a_toast = hook.can_toast and not isinstance(error, UnknownPayloadError)
    if worth_a_toast and faults.is_first(context.folders.state, hook.session_id, context.now):
        return f"loopwatch hit a fault and may miss loops ({excerpt(str(error), 80)}). Run `loopwatch doctor`."
    return ""


def _with_toast(reply: Reply, toast: str) -> Reply:
    return reply._replace(toast=f"{reply.toast}\n{toast}".strip())
