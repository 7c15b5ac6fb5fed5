"""Holds a session to its contract. Every hook imports this, and only one under a contract imports `contracts`."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from loopwatch.clients.protocol import Hook, Reply
from loopwatch.core.hashing import digest
from loopwatch.runtime.transaction import Context, SessionState, Transaction
from loopwatch.storage.store import Records

if TYPE_CHECKING:
    from loopwatch.runtime.contract_binding import Binding

    Prepared = Binding
else:
    Prepared = object


def prepare(
    context: Context, hook: Hook, records: Records, state: SessionState, settings: Mapping[str, Any]
) -> Prepared | None:
    """The slow work, before the store is locked. None if no contract applies. Changes to `state` are not kept."""
    may_apply = settings["contract"] or context.environ.get("LOOPWATCH_RUN") or _had_terms(context, hook)
    if "contract" not in state and not may_apply:
        return None
    from loopwatch.runtime.contract_binding import Binding, find_terms, terms_key
    from loopwatch.storage.mirror import Mirror

    mirror = Mirror(context.folders.state, records, context.now)
    pinned = state.get("contract") or mirror.get(terms_key(hook.session_id)).get("terms")
    terms = pinned or find_terms(context, mirror, state["project"], settings)
    return Binding(context, hook, mirror, terms) if terms else None


def _had_terms(context: Context, hook: Hook) -> bool:
    """Whether `storage.mirror` has a copy of terms that the store may have lost. Importing it would cost every hook."""
    name = digest(f"contract:1:terms:{hook.session_id}")
    return os.path.exists(os.path.join(context.folders.state, "contracts", f"{name}.json"))


def pin(state: SessionState, prepared: Prepared) -> None:
    """Keep the terms with the session. Of two first hooks, the one that locks the store first decides."""
    if prepared.has_contract:
        state.setdefault("contract", dict(prepared.terms))


def enforce(transaction: Transaction, prepared: Prepared | None) -> None:
    """With the store locked, once the engine has had the hook's events."""
    if prepared is not None:
        prepared.enforce(transaction)


def on_fault(context: Context, hook: Hook, error: Exception) -> Reply:
    """The answer to a hook whose transaction failed. Without a contract, a fault blocks nothing."""
    try:
        from loopwatch.runtime.contract_binding import without_store

        return without_store(context, hook, error)
    except Exception:
        return Reply()  # The fault that has been logged is not the store's alone.
