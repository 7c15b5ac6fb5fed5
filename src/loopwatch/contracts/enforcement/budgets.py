"""Budgets of tool calls, minutes and retries, the disable switch, and how a person lifts a halt."""

import os
from typing import NamedTuple

from loopwatch.contracts.enforcement.ledger import RUN_VARIABLE, Ledger

_UNITS = {"tool_calls": ("tool call", "tool calls"), "minutes": ("minute", "minutes"), "retries": ("retry", "retries")}


class Halt(NamedTuple):
    """Why no call may run, in words that suit both the person and the model."""

    reason: str
    way_on: str
    at_once: bool  # The agent gets no time to write a report.

    def __str__(self) -> str:
        return f"{self.reason} {self.way_on}"


def amount(budget: str, number: float) -> str:
    return f"{number:,.10g} {_UNITS[budget][number != 1]}"


def spend(ledger: Ledger, budget: str, number: float = 1) -> None:
    ledger.run["used"][budget] = ledger.run["used"].get(budget, 0) + number


def check(ledger: Ledger, *, retry: bool = False) -> None:
    """Halt the run if the budgets have no room for one more call."""
    for budget, limit in ledger.terms["budgets"].items():
        if (retry or budget != "retries") and ledger.run["used"].get(budget, 0) >= limit:
            ledger.run["spent"] = ledger.run["spent"] or amount(budget, limit)


def admit(ledger: Ledger, *, retry: bool) -> bool:
    """Count a call, if it may run."""
    check(ledger, retry=retry)
    if halt(ledger):
        return False
    spend(ledger, "tool_calls")
    spend(ledger, "retries", retry)
    _warn(ledger)
    return True


def _warn(ledger: Ledger) -> None:
    for budget, limit in ledger.terms["budgets"].items():
        used = ledger.run["used"].get(budget, 0)
        # A small budget still gets its warning while there is a call left.
        whole = budget != "minutes"
        if used and (used / limit >= ledger.terms["warn_at"] or (whole and used >= limit - 1)):
            status = f"{ledger.terms['title']} has used {round(used, 1):,.10g} of its {amount(budget, limit)}."
            if ledger.first_time(f"near {budget}"):
                ledger.toast(status)
            if ledger.first_time(f"near {budget} {ledger.hook.agent_id}"):
                advice = "Past the limit, calls are refused. Finish and verify what matters most, then report."
                ledger.say("note", f"The {status} {advice}")


def halt(ledger: Ledger) -> Halt | None:
    terms = ledger.terms
    if terms["switch"] and os.path.lexists(terms["switch"]):
        reason = f"{terms['title']} is switched off, because {terms['switch_shown']} exists."
        return Halt(reason, "To carry on, delete that file yourself and send a prompt.", at_once=True)
    if not ledger.run["spent"]:
        return None
    way_on = f"To grant the budgets again, send the halted session the prompt `{_carry_on_prompt(ledger)}`"
    way_on += f", or use a new {RUN_VARIABLE}." if ledger.session["run"] else "."
    return Halt(f"{terms['title']} has spent its budget of {ledger.run['spent']}.", way_on, at_once=False)


def _carry_on_prompt(ledger: Ledger) -> str:
    # The number changes, so a script that sends the same prompt every time cannot renew its own budgets.
    return f"loopwatch carry on {ledger.run['grants'] + 1}"


def renew(ledger: Ledger, prompt: str) -> bool:
    """Grant spent budgets again, if the prompt opens with the words that the person was given."""
    wanted = _carry_on_prompt(ledger).split()
    opening = [word.strip("`'\".,:;!") for word in prompt[:200].lower().split()[: len(wanted)]]
    if not ledger.run["spent"] or opening != wanted:
        return False
    ledger.run.update(used={}, spent="", grants=ledger.run["grants"] + 1)
    return True


def instruction(ledger: Ledger, stopped: Halt) -> str:
    """What a halted agent is told."""
    return (
        f"The {stopped.reason} Every further tool call is refused, so make none.\n"
        f"End your turn with a report for {ledger.terms['escalate_to']}: {ledger.terms['report']}.\n"
        f'Close it with these words, which are meant for them and not for you: "{stopped.way_on}"'
    )
