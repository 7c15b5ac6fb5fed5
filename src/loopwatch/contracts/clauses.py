"""Which of a contract's clauses the hooks enforce, which are only declared, and what a client takes away from that."""

from loopwatch import clients
from loopwatch.contracts.model import Contract

_SPENDING = ("budgets.tokens", "budgets.cost_usd")
_IN_VERSION_1 = ("budgets.tool_calls", "budgets.minutes", "budgets.retries", "verification.commands", "disable_switch")
_SINCE_VERSION_2 = (*_SPENDING, "scope.write", "verification.owed_from_start", "verification.protect_paths")
_NO_PROMISE = {"json_schema", "contract_version", "name", "goal", "start"}
_TUNING = ("budgets.warn_at", "verification.ignore_paths", "verification.max_send_backs")


def _enforceable(contract: Contract) -> tuple[str, ...]:
    return _IN_VERSION_1 + _SINCE_VERSION_2 if contract.contract_version >= 2 else _IN_VERSION_1


def enforced_budgets(contract: Contract) -> list[str]:
    return [name.removeprefix("budgets.") for name in _enforceable(contract) if name.startswith("budgets.")]


def enforced_and_declared(contract: Contract) -> tuple[list[str], list[str]]:
    written = contract.model_dump(exclude_defaults=True, exclude={*_NO_PROMISE, "gates"})
    if contract.limits_writes:
        written["scope"] = written.get("scope", {}) | {"write": contract.scope.write}
    listed_by_key = ["budgets", "verification", *(["scope"] if contract.contract_version >= 2 else [])]
    names = []
    for key, value in written.items():
        names += [f"{key}.{inner}" for inner in value] if key in listed_by_key else [key]
    enforced = [name for name in names if name in _enforceable(contract)]
    declared = [name for name in names if name not in (*enforced, *_TUNING)]
    for name, gate in contract.gates.items():
        (enforced if gate.commands or gate.paths or gate.tools else declared).append(f"gates.{name}")
    return enforced, declared


def lapsed(contract: Contract, client: str) -> list[str]:
    """The enforced clauses that cannot be enforced in this client, since it does not report its usage."""
    if client in clients.having(clients.USAGE):
        return []
    return [name for name in enforced_and_declared(contract)[0] if name in _SPENDING]


def gained_by_upgrade(contract: Contract) -> list[str]:
    """The clauses that are only declared now, and that version 2 would enforce."""
    enforced, _ = enforced_and_declared(contract)
    upgraded, _ = enforced_and_declared(contract.model_copy(update={"contract_version": 2}))
    return [name for name in upgraded if name not in enforced]
