"""The rules that a well-formed contract is held to, by category."""

from loopwatch.contracts.findings import ERROR, ContractFinding, json_path
from loopwatch.contracts.model import Contract
from loopwatch.contracts.rules import authority, graph, limits, record, recurring

CATEGORIES = {
    "graph": graph.RULES,
    "limits": limits.RULES,
    "authority": authority.RULES,
    "recurring": recurring.RULES,
    "record": record.RULES,
}


def check(contract: Contract) -> list[ContractFinding]:
    """Every finding, errors first."""
    findings = [
        ContractFinding(rule.code, rule.severity, json_path(breach.place), breach.message, breach.fix)
        for rules in CATEGORIES.values()
        for rule in rules
        if rule.applies(contract)
        for breach in rule.check(contract)
    ]
    return sorted(findings, key=lambda finding: finding.severity != ERROR)
