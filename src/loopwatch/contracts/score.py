"""Control coverage: the share of the rules that apply to a contract which it keeps."""

from typing import NamedTuple

from loopwatch.contracts import rules
from loopwatch.contracts.findings import ERROR, WARNING
from loopwatch.contracts.model import Contract

CAVEAT = "This counts the controls that the contract declares. It is no evidence that the loop or its work is correct."

_WEIGHTS = {ERROR: 2, WARNING: 1}


class Coverage(NamedTuple):
    score: int | None  # None when no rule of the category applies.
    missing: list[str]  # Rule codes.


def by_category(contract: Contract) -> dict[str, Coverage]:
    broken = {finding.code for finding in rules.check(contract)}
    coverage = {}
    for category, members in rules.CATEGORIES.items():
        weights = {rule.code: _WEIGHTS[rule.severity] for rule in members if rule.applies(contract)}
        kept = sum(weight for code, weight in weights.items() if code not in broken)
        score = 100 * kept // sum(weights.values()) if weights else None
        coverage[category] = Coverage(score, [code for code in weights if code in broken])
    return coverage


def overall(coverage: dict[str, Coverage]) -> int:
    scores = [category.score for category in coverage.values() if category.score is not None]
    return sum(scores) // len(scores)
