"""Rules about budgets, retries and recovery."""

from collections.abc import Iterator

from loopwatch.contracts.findings import ERROR, WARNING, quoted
from loopwatch.contracts.model import Contract
from loopwatch.contracts.rules.rule import Breach, Rule, required

# Budgets of one measure rise together, so they are not independent. Retries bound only a loop that fails.
_MEASURES = {"steps": ("tool_calls", "iterations"), "time": ("minutes",), "spending": ("tokens", "cost_usd")}


def _measures(contract: Contract) -> list[str]:
    return [measure for measure, keys in _MEASURES.items() if any(getattr(contract.budgets, key) for key in keys)]


def _no_budget(contract: Contract) -> Iterator[Breach]:
    if not _measures(contract):
        fix = 'Set two budgets, such as "tool_calls": 200 and "minutes": 30.'
        yield Breach(("budgets",), "Nothing bounds the run's steps, time or spending.", fix)


def _single_budget(contract: Contract) -> Iterator[Breach]:
    measures = _measures(contract)
    if len(measures) == 1:
        other = "tool_calls" if measures == ["time"] else "minutes"
        message = f"Only the run's {measures[0]} budget bounds it, and it needs two that are independent."
        yield Breach(("budgets",), message, f'Add "{other}".')


def _endless_retries(contract: Contract) -> Iterator[Breach]:
    for name, failure in contract.failures.items():
        if failure.max_retries is None:
            message = f"{quoted(name)} can be retried without end."
            yield Breach(("failures", name, "max_retries"), message, 'Set "max_retries". 0 escalates at once.')


def _idle_recoveries(contract: Contract) -> Iterator[Breach]:
    for name, failure in contract.failures.items():
        if failure.max_retries != 0 and not failure.changes:
            message = f"The recovery from {quoted(name)} changes nothing, so a retry will fail the same way."
            fix = 'List what differs in "changes", such as "approach" or "timing", or set "max_retries" to 0.'
            yield Breach(("failures", name, "changes"), message, fix)


def _no_failure_plan(contract: Contract) -> Iterator[Breach]:
    if not contract.failures and contract.budgets.retries is None:
        fix = 'Set "retries" in "budgets", or list the kinds of failure in "failures".'
        yield Breach(("failures",), "Nothing says how often a failure may be retried.", fix)


_no_owner = required("escalation", "Nobody is named to take over.", 'Add "escalation": {"to": "..."}.')

RULES = (
    Rule("no-budget", ERROR, _no_budget),
    Rule("single-budget", WARNING, _single_budget, _measures),
    Rule("no-retry-limit", WARNING, _no_failure_plan),
    Rule("endless-retry", ERROR, _endless_retries, lambda contract: contract.failures),
    Rule("recovery-changes-nothing", WARNING, _idle_recoveries, lambda contract: contract.failures),
    Rule("no-escalation-owner", WARNING, _no_owner),
)
