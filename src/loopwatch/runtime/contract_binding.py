"""Ties a hook to its contract: finds the terms, and passes on what enforcement says, with the store or without it."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from loopwatch.clients.protocol import STOP, TURN_START, Hook, Reply
from loopwatch.contracts import enforcement
from loopwatch.contracts.enforcement.ledger import Ledger
from loopwatch.contracts.enforcement.state import RUN_VARIABLE, Books, Terms, is_contract, run_key, terms_from
from loopwatch.contracts.enforcement.work import UNVERIFIED
from loopwatch.core import settings as modes
from loopwatch.core.alerts import Alert
from loopwatch.core.paths import normalise
from loopwatch.core.safe_text import excerpt
from loopwatch.runtime.transaction import Context, Transaction
from loopwatch.storage.mirror import Mirror

ASK = "ask"  # The action of a history line about a call that the person was asked to approve.


def terms_key(session_id: str) -> str:
    return f"contract:1:terms:{session_id}"


def find_terms(context: Context, mirror: Mirror, root: str, settings: Mapping[str, Any]) -> Terms | None:
    """The terms for a session that has none pinned yet."""
    if settings["contract"] and settings["enabled"]:
        from loopwatch.contracts.pinning import pin

        return pin(settings["contract"], root)
    if not (run := run_key(context.environ.get(RUN_VARIABLE, ""))):
        return None
    books, root = Books(mirror), normalise(root)
    # What an earlier session of the run pinned holds whatever the settings say now.
    if inherited := books.work(run, root).get("terms"):
        return terms_from(inherited)
    return terms_from({"root": root}) if books.run(run)["tallied"] else None


class Binding:
    """Making one does the slow work, so it comes before the lock."""

    def __init__(self, context: Context, hook: Hook, mirror: Mirror, terms: Mapping[str, Any]) -> None:
        self.terms = terms_from(terms)
        self.has_contract = is_contract(self.terms)
        self._context = context
        self._mirror = mirror
        ledger = Ledger(self.terms, hook, mirror, context.environ)
        self._measured = enforcement.measure(ledger, context.client, context.folders.config)

    def enforce(self, transaction: Transaction) -> None:
        self.terms = terms_from(transaction.state.get("contract", self.terms))
        ledger = self.open(transaction.hook)
        enforcement.enforce(ledger, self.terms, self._context.client, self._measured, transaction.new_calls)
        reply = ledger.reply()
        transaction.outbox.add(reply)
        limits = ledger.terms["budgets"]
        transaction.budgets = {budget: (ledger.run["used"].get(budget, 0), limit) for budget, limit in limits.items()}
        if not transaction.outbox.is_stopped:
            for alert in alerts_of(ledger, reply, transaction.engine.calls):
                transaction.record(alert)

    def open(self, hook: Hook) -> Ledger:
        """The records as they are now. A session's first hook also makes the spare copy of its terms."""
        # Before the lock, a record that another hook was just saving may have looked lost.
        self._mirror.restored.clear()
        ledger = Ledger(self.terms, hook, self._mirror, self._context.environ)
        if self.has_contract and not ledger.session["id"]:
            self._mirror.put(terms_key(hook.session_id), {"terms": self.terms})
        return ledger

    def enforce_without_store(self, hook: Hook, error: Exception) -> Ledger:
        from loopwatch.core.events import Call
        from loopwatch.core.observation import observe

        ledger = self.open(hook)
        calls = [event._replace(cwd=event.cwd or hook.cwd) for event in hook.events if isinstance(event, Call)]
        finished = [observe(call) for call in calls]
        if ledger.session["sees_before"]:
            # Some clients report a call twice, and the engine that knows which are new is out of reach.
            running = {start["call"] for start in ledger.session["started"].values()}
            finished = [seen for seen in finished if seen.signature in running]
        can_save = self._mirror.can_write()
        if self.has_contract:
            self._tell_of_fault(ledger, excerpt(str(error), 80), can_save=can_save)
        if not can_save:
            # Send-backs could not be counted, and so would never end.
            ledger.hook = hook._replace(can_send_back=False)
        enforcement.enforce(ledger, self.terms, self._context.client, self._measured, finished)
        if not can_save and hook.moment == STOP and hook.agent_id is None and ledger.terms["checks"]:
            ledger.stop(f"{UNVERIFIED}: loopwatch could not keep track of its checks.")
        return ledger

    def _tell_of_fault(self, ledger: Ledger, cause: str, *, can_save: bool) -> None:
        from loopwatch.storage import faults

        hook, state = ledger.hook, self._context.folders.state
        text = f"{ledger.terms['title']} cannot use the working state ({cause}). "
        if not hook.can_toast:
            return
        if can_save:
            ledger.admit_gap("store", text + "It carries on from its spare copy, and still holds.")
        elif hook.moment in (TURN_START, STOP) or faults.is_first(state, f"contract {hook.session_id}", ledger.now):
            text += "Its gates, scope, disable switch and spent budgets still hold, but nothing can be saved, "
            ledger.admit_gap("store", text + "so calls and checks are NOT counted. Run `loopwatch doctor`.")


def alerts_of(ledger: Ledger, reply: Reply, calls: int) -> Iterator[Alert]:
    """The history's lines about one hook. `calls` is the number of calls that the session has finished."""
    hook = ledger.hook
    number = calls + 1 if hook.pending else calls
    blank = Alert(number, hook.agent_id, "contract", modes.WARN, "", "", "", 1, 0, 1, (), "")
    if ledger.new_gaps:
        gaps = " ".join(ledger.new_gaps)
        yield blank._replace(level=0, toast=f"loopwatch: {gaps}", summary=excerpt(gaps, 300))
    toast = "\n".join(line for line in reply.toast.splitlines() if not line.endswith(tuple(ledger.new_gaps)))
    if reply.stop:
        action, said = modes.STOP, reply.stop
    elif reply.deny:
        action, said = modes.DENY, toast or reply.deny
    elif reply.ask and ledger.held:
        action, said, toast = ASK, reply.ask, reply.ask
    else:
        return
    summary = " ".join(line for line in said.splitlines() if "loop-guard>" not in line).removeprefix("loopwatch: ")
    yield blank._replace(
        action=action,
        toast=toast,
        note=reply.stop or reply.deny or reply.ask,
        summary=excerpt(summary, 300),
        evidence=((number, ledger.held),) if ledger.held else (),
    )


def without_store(context: Context, hook: Hook, error: Exception) -> Reply:
    """Enforce from the spare copies. If that fails too, a call under a contract is held, since it may be gated."""
    from loopwatch.core.wording import guard_note
    from loopwatch.runtime.outbox import Outbox, nothing_held
    from loopwatch.runtime.publishing import publish
    from loopwatch.storage import faults, history, settings
    from loopwatch.storage.folders import project_root

    mirror = Mirror(context.folders.state, None, context.now)
    pinned = mirror.get(terms_key(hook.session_id)).get("terms")
    root = pinned["root"] if pinned else project_root(hook.cwd)
    values = settings.load(context.folders, root, context.environ).values
    if not (terms := pinned or find_terms(context, mirror, root, values)):
        return Reply()
    outbox = Outbox(nothing_held(), hook)
    try:
        ledger = Binding(context, hook, mirror, terms).enforce_without_store(hook, error)
    except Exception as second_error:
        faults.record(context.folders.state, context.now, faults.describe(second_error), context.client)
        if hook.pending and is_contract(terms_from(terms)):
            text = "loop contract could not be checked because of a fault, so this call is held."
            outbox.add(Reply(toast=f"loopwatch: the {text} Run `loopwatch doctor`.", deny=guard_note(f"The {text}")))
        return outbox.deliver()
    reply = ledger.reply()
    outbox.add(reply)
    place = history.Place(context.client, root, hook.session_id, run=context.environ.get(RUN_VARIABLE, "").strip())
    rows = [history.entry(alert, place, context.now) for alert in alerts_of(ledger, reply, ledger.session["calls"])]
    with suppress(OSError):  # The disk may be full.
        publish(context, rows, values)
    return outbox.deliver()
