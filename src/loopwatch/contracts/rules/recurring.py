"""Rules for work that is scheduled, or that takes item after item."""

from collections.abc import Iterator

from loopwatch.contracts.findings import WARNING
from loopwatch.contracts.model import Contract
from loopwatch.contracts.rules.rule import Breach, Rule, required

_TEMPORARY = ("/tmp/", "/dev/shm/", "$tmpdir", "%temp%", "%tmp%", ":memory:")


def _lost_state(contract: Contract) -> Iterator[Breach]:
    store = contract.recurring and contract.recurring.store
    if not store or store.kind == "memory" or (store.location or "").lower().startswith(_TEMPORARY):
        fix = 'Set "store" to a file, database or service that outlasts a run, outside any temporary folder.'
        yield Breach(("recurring", "store"), "What one run learns is lost before the next.", fix)


def _no_item_budget(contract: Contract) -> Iterator[Breach]:
    budget = contract.recurring and contract.recurring.item_budget
    if not budget or not budget.model_dump(exclude_none=True):
        fix = 'Set a limit in "item_budget", such as "tool_calls": 40.'
        yield Breach(("recurring", "item_budget"), "One item can use up the whole run.", fix)


_CHECKS = {
    "state-lost": _lost_state,
    "no-item-budget": _no_item_budget,
    "no-lease": required("recurring.lease_minutes", "Two runs can take the same item.", 'Set "lease_minutes".'),
    "no-cursor": required(
        "recurring.cursor", "A run cannot tell where the last one stopped.", 'Say in "cursor" what marks the place.'
    ),
    "no-quarantine": required(
        "recurring.quarantine", "A bad item comes back in every run.", 'Say in "quarantine" where it goes.'
    ),
    "no-concurrency-cap": required(
        "recurring.max_concurrency", "Any number of runs can pile up.", 'Set "max_concurrency".'
    ),
    "no-disable-switch": required(
        "disable_switch", "Nobody can switch the loop off.", 'Name a file in "disable_switch", such as "STOP".'
    ),
}

RULES = tuple(Rule(code, WARNING, check, lambda contract: contract.recurring) for code, check in _CHECKS.items())
