"""Which of a contract's clauses the hooks enforce, and which are only declared."""

from loopwatch.contracts.model import Contract

_ENFORCED = {"budgets.tool_calls", "budgets.minutes", "budgets.retries", "verification.commands", "disable_switch"}
_SPLIT = ("budgets", "verification")
_NO_PROMISE = {"json_schema", "contract_version", "name", "goal", "start"}
_TUNING = {"budgets.warn_at", "verification.ignore_paths", "verification.max_send_backs"}


def enforced_and_declared(contract: Contract) -> tuple[list[str], list[str]]:
    written = contract.model_dump(exclude_defaults=True, exclude={*_NO_PROMISE, "gates"})
    names = []
    for key, value in written.items():
        names += [f"{key}.{inner}" for inner in value] if key in _SPLIT else [key]
    enforced = [name for name in names if name in _ENFORCED]
    declared = [name for name in names if name not in _ENFORCED | _TUNING]
    for name, gate in contract.gates.items():
        (enforced if gate.commands or gate.paths or gate.tools else declared).append(f"gates.{name}")
    return enforced, declared
