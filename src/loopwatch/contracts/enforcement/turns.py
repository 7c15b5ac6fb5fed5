"""What happens when a turn starts, and when the agent tries to finish."""

from typing import Any

from loopwatch.clients.protocol import SESSION_START, STOP, TURN_START
from loopwatch.contracts.enforcement import budgets, verification
from loopwatch.contracts.enforcement.ledger import Ledger


def keep_time(ledger: Ledger, now: float) -> None:
    """The clock runs from a prompt to the end of its turn. An interrupted turn ends at its last hook."""
    hook, last = ledger.hook, ledger.session["clock"]
    moment = hook.moment if hook.agent_id is None else None
    opens = moment == SESSION_START and not hook.events  # With events, it is a compaction.
    if last is not None and not opens and moment != TURN_START:
        budgets.spend(ledger, "minutes", max(0, now - last) / 60)
    ledger.session["clock"] = None if opens or moment == STOP else now


def start(ledger: Ledger) -> None:
    ledger.session.update(refusals={}, new_turn=True)
    budgets.check(ledger)
    if budgets.renew(ledger, str(ledger.hook.payload.get("prompt"))):
        ledger.say("note", "The user has granted the budgets again. Tool calls work: go on with the task.")
    if halt := budgets.halt(ledger):
        ledger.toast(str(halt))
        ledger.say("note", budgets.instruction(ledger, halt))
    elif ledger.first_time("terms"):
        _brief(ledger)


def _brief(ledger: Ledger) -> None:
    terms, used = ledger.terms, ledger.run["used"]
    left = [budgets.amount(key, round(limit - used.get(key, 0), 1)) for key, limit in terms["budgets"].items()]
    status = f"{terms['title']} is in force" + (f", with {', '.join(left)} left." if left else ".")
    ledger.toast(status)
    ledger.say("note", f"The {status}")
    if checks := terms["checks"]:
        ledger.say("note", f"After your last edit, and before you finish, this must pass: {_listed(checks)}.")
        ledger.say("note", verification.HOW)


def finish(ledger: Ledger) -> None:
    owed = ledger.work["owed"]
    missing = [check for check in ledger.terms["checks"] if check["id"] in owed]
    verdict = f"the work is unverified: {_listed(missing)} has not been seen to pass since the last edit."
    if halt := budgets.halt(ledger):
        if missing:
            ledger.toast(f"{halt.reason} Also, {verdict}")
        ledger.stop(str(halt))
    elif missing and not _waits_for_subagent(ledger.hook.payload):
        stops = ledger.session["stops"]
        before = max(stops.values(), default=0)
        count = stops[ledger.registration] = stops.get(ledger.registration, 0) + 1
        if count <= before:
            return  # Our other registration has answered this stop.
        if count <= ledger.terms["max_send_backs"]:
            ledger.say("send_back", f"Files have changed, and the {ledger.terms['title']} needs these to pass:")
            for check in missing:
                ledger.say("send_back", f"- `{check['shown']}`: {owed[check['id']]}.")
            ledger.say("send_back", f"{verification.HOW} If you cannot make it pass, say so plainly.")
            return
        ledger.toast(verdict)
        if count == ledger.terms["max_send_backs"] + 1:
            ledger.stop(verdict)


def _listed(checks: list[dict[str, Any]]) -> str:
    return " and ".join(f"`{check['shown']}`" for check in checks)


def _waits_for_subagent(payload: dict[str, Any]) -> bool:
    """Such a stop is a pause: the subagent's result will wake the agent."""
    tasks = payload.get("background_tasks")
    return isinstance(tasks, list) and any(
        isinstance(task, dict) and (task.get("type"), task.get("status")) == ("subagent", "running") for task in tasks
    )
