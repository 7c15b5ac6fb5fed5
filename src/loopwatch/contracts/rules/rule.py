"""What a rule is."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from loopwatch.contracts.findings import Place
from loopwatch.contracts.model import Contract


class Breach(NamedTuple):
    place: Place
    message: str
    fix: str


class Rule(NamedTuple):
    code: str  # Scripts match on it, so it never changes.
    severity: str
    check: Callable[[Contract], Iterable[Breach]]
    # A rule with nothing to look at is left out of the score, and earns nothing by passing.
    applies: Callable[[Contract], object] = lambda contract: True


def required(clause: str, message: str, fix: str) -> Callable[[Contract], list[Breach]]:
    """A check that the clause with this dotted name is filled in."""

    def check(contract: Contract) -> list[Breach]:
        place = tuple(clause.split("."))
        value: object = contract
        for step in place:
            value = getattr(value, step)
        return [] if value else [Breach(place, message, fix)]

    return check
