"""One hook's work: what is slow before the lock, one transaction, and the history after it."""

from loopwatch.clients.protocol import Hook
from loopwatch.core.events import Call
from loopwatch.core.observation import observe
from loopwatch.core.settings import LOG, STOP
from loopwatch.runtime.session import Context, Outcome, Session, agent_key
from loopwatch.storage import history, settings
from loopwatch.storage.folders import Folders, project_root
from loopwatch.storage.store import Records


def handle(context: Context, hook: Hook, records: Records) -> Outcome | None:
    key = f"session:{context.client}:{hook.session_id}"
    # Whatever is slow comes before the lock: digesting output, validating settings, reading a contract.
    known = records.get(key)
    root = known.get("project") or project_root(hook.cwd)
    resolved = settings.load(context.folders, root, context.environ, records)
    contract = known.get("contract")
    if contract is None and resolved.values["contract"] and resolved.values["enabled"]:
        from loopwatch.contracts.enforcement import pin

        contract = pin(resolved.values["contract"], root)
    elif contract is None and context.environ.get("LOOPWATCH_RUN"):
        from loopwatch.contracts.enforcement import inherited

        contract = inherited(root, records, context.environ)
    if contract is None and not resolved.values["enabled"]:
        return None
    calls = [event for event in hook.events if isinstance(event, Call)]
    digests = {id(call): observe(call._replace(cwd=call.cwd or hook.cwd)) for call in calls}
    try:
        with records:
            state = records.get(key)
            if not state:
                records.delete_expired()
            state.setdefault("project", root)
            if contract is not None:
                state.setdefault("contract", contract)
            placed = context.adapter.place(hook, state.setdefault("adapter", {}))
            outcome = placed and Session(context, placed, records, state, resolved).run(digests)
            records.put(key, state)
            return outcome
    except (LookupError, TypeError, AttributeError):
        # State of a shape that this release does not know would fail again on every call.
        records.delete(agent_key(context.client, hook))
        records.put(key, {name: known[name] for name in ("project", "contract") if name in known})
        raise


def publish(outcome: Outcome, folders: Folders) -> None:
    """Once the transaction is over: write the history, and tell `notify_command` of stops and repeated warnings."""
    for row in outcome.alerts:
        repeated = row["level"] > 1 and row["action"] != LOG and row["toast"]
        if outcome.notify_command and (repeated or row["action"] == STOP):
            from loopwatch.runtime import notify

            notify.send(outcome.notify_command, row, folders.config)
        history.add(folders.state, row)
