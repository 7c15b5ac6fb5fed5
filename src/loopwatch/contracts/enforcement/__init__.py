"""Holds a session to its contract, from inside the hook process: nothing on the usual path may be slow to import.

The terms are pinned once, as plain JSON. No command from a contract is ever run.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from loopwatch.clients.protocol import BEFORE_TOOL, SESSION_START, STOP, TURN_START, Hook, Reply
from loopwatch.contracts.enforcement import calls, turns
from loopwatch.contracts.enforcement.ledger import Ledger, run_terms
from loopwatch.core.observation import Observation
from loopwatch.storage.store import Records


def pin(path: str, project: str) -> dict[str, Any]:
    """The terms of the contract at `path`, or the `problem` that keeps all of it from being applied."""
    from loopwatch.contracts.terms import load

    return load(path, project)


def inherited(project: str, records: Records, environ: Mapping[str, str]) -> dict[str, Any] | None:
    """The terms that an earlier session of this run pinned. They hold whatever the settings say now."""
    return run_terms(project, records, environ)


def enforce(
    pinned: dict[str, Any],
    hook: Hook,
    observations: Iterable[Observation],
    records: Records,
    environ: Mapping[str, str],
    now: float,
) -> Reply:
    ledger = Ledger(pinned, hook, records, environ)
    if "problem" in ledger.terms:
        if ledger.first_time("problem") or (hook.moment == SESSION_START and not hook.events):
            ledger.toast(ledger.terms["problem"])
            # A headless run shows no toast.
            ledger.say("note", f"Leave this to the user, and tell them in your answer: {ledger.terms['problem']}")
        return ledger.close()
    turns.keep_time(ledger, now)
    for observation in observations:
        calls.after(ledger, observation)
    if hook.moment == BEFORE_TOOL and hook.pending:
        calls.before(ledger, hook.pending)
    elif hook.moment == TURN_START and hook.agent_id is None:
        turns.start(ledger)
    elif hook.moment == STOP and hook.agent_id is None:
        turns.finish(ledger)
    return ledger.close()
