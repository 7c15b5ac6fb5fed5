"""Holds a session to its contract. Every hook imports this, and only one under a contract imports `contracts`."""

from collections.abc import Mapping
from typing import Any

from loopwatch.clients.protocol import Hook, Reply
from loopwatch.core.alerts import Alert
from loopwatch.core.safe_text import excerpt
from loopwatch.core.settings import DENY, STOP
from loopwatch.runtime.transaction import Context, SessionState, Transaction
from loopwatch.storage.store import Records

Prepared = dict[str, Any]


def prepare(
    context: Context, hook: Hook, records: Records, state: SessionState, settings: Mapping[str, Any]
) -> Prepared | None:
    """The slow work, before the store is locked. None if no contract applies. Changes to `state` are not kept."""
    if "contract" in state:
        return state["contract"]
    if settings["contract"] and settings["enabled"]:
        from loopwatch.contracts import enforcement

        return enforcement.pin(settings["contract"], state["project"])
    if context.environ.get("LOOPWATCH_RUN"):
        from loopwatch.contracts import enforcement

        return enforcement.inherited(state["project"], records, context.environ)
    return None


def pin(state: SessionState, prepared: Prepared) -> None:
    """Keep the terms with the session. Of two first hooks, the one that locks the store first decides."""
    state.setdefault("contract", prepared)


def enforce(transaction: Transaction, prepared: Prepared | None) -> None:
    """With the store locked, once the engine has had the hook's events."""
    if "contract" not in transaction.state:
        return
    from loopwatch.contracts import enforcement

    context, terms = transaction.context, transaction.state["contract"]
    reply = enforcement.enforce(
        terms, transaction.hook, transaction.new_calls, transaction.records, context.environ, context.now
    )
    transaction.outbox.add(reply)
    if (reply.stop or reply.deny) and not transaction.outbox.is_stopped:
        transaction.record(_alert_for(transaction, reply))


def _alert_for(transaction: Transaction, reply: Reply) -> Alert:
    hook, reason = transaction.hook, reply.stop or reply.deny
    lines = [line for line in (reply.stop or reply.toast or reason).splitlines() if "loop-guard>" not in line]
    return Alert(
        call=transaction.engine.calls + (1 if hook.pending else 0),
        agent_id=hook.agent_id,
        detector="contract",
        action=STOP if reply.stop else DENY,
        toast=reply.toast,
        note=reason,
        summary=excerpt(" ".join(lines).removeprefix("loopwatch: "), 300),
        repeats=1,
        loop=0,
        level=1,
        evidence=(),
        silence="",
    )


def on_fault(context: Context, hook: Hook, error: Exception) -> Reply:
    """The answer to a hook whose transaction failed. A fault blocks nothing."""
    return Reply()
