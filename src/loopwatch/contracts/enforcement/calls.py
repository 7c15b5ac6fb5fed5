"""What happens before and after a tool call."""

from typing import Any

from loopwatch.contracts.enforcement import budgets, gates, verification
from loopwatch.contracts.enforcement.ledger import Ledger
from loopwatch.core.bounded import remember
from loopwatch.core.events import Call
from loopwatch.core.observation import Observation, observe

# The turn ends at the third response with a refused call, or at the ninth such call where responses look alike.
_RESPONSE_STRIKES, _MOST_STRIKES = 3, 9


def before(ledger: Ledger, call: Call) -> None:
    """Calls are counted here, so that those of a parallel batch cannot all take the last place in a budget."""
    ledger.session["sees_before"] = True
    call = call._replace(cwd=call.cwd or ledger.hook.cwd)
    seen = observe(call)
    started = ledger.session["started"]
    # A second registration brings the same id again.
    if not (start := started.get(call.call_id)):
        admitted = _admit(ledger, seen)
        start = {"call": seen.signature, "admitted": admitted, "cwd": call.cwd, "edits": ledger.work["edits"]}
        remember(started, call.call_id or seen.signature, start)
    if not start["admitted"] and (halt := budgets.halt(ledger)):
        ledger.say("deny", budgets.instruction(ledger, halt))
    elif gate := gates.holding(ledger.terms, seen):
        question = f"{ledger.terms['title']} needs a person to approve this call, at {gate}"
        if ledger.hook.can_ask:
            ledger.say("ask", f"loopwatch: {question}")
        else:
            ledger.toast(f"refused `{seen.label}`: {question} This client cannot ask, so do that step yourself.")
            advice = "Nobody can be asked here. Do not work around it: leave that step to the user, and tell them."
            ledger.say("deny", f"The {question}\n{advice}")


def after(ledger: Ledger, seen: Observation) -> None:
    call, start = seen.call, _take_start(ledger.session["started"], seen)
    if not start:
        _count_late(ledger, seen)
    if call.refused or (start and not start["admitted"]):
        return
    if seen.failed:
        remember(ledger.run["failing"], _attempt(ledger, seen), True)
    elif call.error is False:
        ledger.run["failing"].pop(_attempt(ledger, seen), None)
    # A hook's folder has followed the command's own `cd`. A call that has a folder of its own began there.
    folder = start["cwd"] if start and call.cwd == ledger.hook.cwd else call.cwd
    verification.record(ledger, seen, folder, overtaken=bool(start and start["edits"] != ledger.work["edits"]))


def _take_start(started: dict[str, Any], seen: Observation) -> dict[str, Any] | None:
    """What `before` noted of a call. Some clients give a call's two events no common id."""
    key = seen.call.call_id or ""
    if key not in started:
        alike = [name for name, start in reversed(started.items()) if start["call"] == seen.signature]
        key = next((name for name in alike if started[name]["admitted"] or seen.call.refused), "")
    start: dict[str, Any] | None = started.pop(key, None)
    return start


def _attempt(ledger: Ledger, seen: Observation) -> str:
    """Equal for the calls that try the same thing."""
    return verification.attempted(ledger.terms, seen.command) or seen.signature


def _admit(ledger: Ledger, seen: Observation) -> bool:
    failing = ledger.run["failing"]
    if budgets.admit(ledger, retry=bool(failing) and _attempt(ledger, seen) in failing):
        return True
    _refuse(ledger, seen.call.batch or ledger.hook.batch)
    return False


def _refuse(ledger: Ledger, batch: str | None) -> None:
    """Tell the person, and end the turn of an agent that goes on calling."""
    if halt := budgets.halt(ledger):
        refusals = ledger.session["refusals"]
        if not refusals:
            ledger.toast(str(halt))
        agent = ledger.hook.agent_id or ""
        strikes, last_batch = refusals.get(agent, (0, None))
        strikes += 1 if batch is None else _RESPONSE_STRIKES * (batch != last_batch)
        remember(refusals, agent, (strikes, batch))
        if halt.at_once or strikes >= _MOST_STRIKES or not ledger.session["sees_before"]:
            ledger.stop(str(halt))


def _count_late(ledger: Ledger, seen: Observation) -> None:
    """For a call that had no before-tool event: the client rejected it, or that event is not registered."""
    if _admit(ledger, seen) and not ledger.session["sees_before"]:
        budgets.check(ledger)  # The next call could not be refused.
        _refuse(ledger, seen.call.batch)
    if halt := budgets.halt(ledger):
        ledger.say("note", budgets.instruction(ledger, halt))
    ran = not seen.call.refused and (seen.command or not seen.failed)
    if ran and not ledger.session["sees_before"] and (gate := gates.holding(ledger.terms, seen)):
        text = f"`{seen.label}` ran without approval at {gate} Run `loopwatch install` to add the before-tool hook."
        ledger.toast(text)
        ledger.stop(text)
