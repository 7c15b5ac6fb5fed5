"""Reduces a contract to the terms that hooks enforce: plain JSON, with its text made fit for a note."""

import re
from glob import escape
from pathlib import Path
from typing import Any

from loopwatch.contracts import rules
from loopwatch.contracts.enforcement.lines import locate
from loopwatch.contracts.findings import ERROR
from loopwatch.contracts.model import Contract, Gate
from loopwatch.contracts.reading import NotAContractError, read
from loopwatch.core import shell
from loopwatch.core.paths import normalise
from loopwatch.core.safe_text import excerpt

_USUAL_REPORT = "what is done, what is not, what you tried, and what should happen next"
_OWN_GATE = Gate(reason="It would change or lift the loop's own limits.", commands=["loopwatch uninstall"])


def load(path: str, project: str) -> dict[str, Any]:
    root = normalise(project)
    file = Path(project, Path(path).expanduser() if path.startswith("~/") else path)
    try:
        if not file.is_file():  # Reading a pipe would hang the hook.
            return _problem(root, path, "There is no such file.")
        contract = read(file)
        errors = [finding for finding in rules.check(contract) if finding.severity == ERROR]
    except NotAContractError as error:
        errors = error.findings
    except OSError as error:
        return _problem(root, path, f"{error.strerror}.")
    if errors:
        return _problem(root, path, f"{errors[0].path}: {errors[0].message}")
    return _terms(contract, file, root)


def _problem(root: str, path: str, reason: str) -> dict[str, Any]:
    return {
        "root": root,
        "problem": f"the contract {excerpt(path)} is NOT enforced. {excerpt(reason, 240)} "
        "Mend it with `loopwatch contract validate`, then start a new session.",
    }


def _terms(contract: Contract, file: Path, root: str) -> dict[str, Any]:
    switch = locate(contract.disable_switch.strip(), root) if contract.disable_switch else ""
    own_files = filter(None, (normalise(str(file)), locate(".loopwatch.toml", root), switch))
    own_gate = _OWN_GATE.model_copy(update={"paths": list(map(escape, own_files))})
    escalation = contract.escalation
    return {
        "version": 1,
        "root": root,
        "title": f'loop contract "{excerpt(contract.name or file.name, 60)}"',
        "budgets": contract.budgets.model_dump(include={"tool_calls", "minutes", "retries"}, exclude_none=True),
        "warn_at": contract.budgets.warn_at,
        "switch": switch,
        "switch_shown": excerpt(contract.disable_switch or ""),
        "escalate_to": excerpt(escalation.to) if escalation else "the user",
        "report": excerpt("; ".join(escalation.report), 400) if escalation and escalation.report else _USUAL_REPORT,
        "gates": [_gate(name, gate) for name, gate in [*contract.gates.items(), ("contract", own_gate)]],
        "checks": [_check(index, command, root) for index, command in enumerate(contract.verification.commands)],
        "ignore_paths": _globs(contract.verification.ignore_paths),
        "max_send_backs": contract.verification.max_send_backs,
    }


def _gate(name: str, gate: Gate) -> dict[str, Any]:
    reason = excerpt(gate.reason or "", 200).rstrip(".")
    return {
        "shown": f'the gate "{excerpt(name, 60)}".' + (f" {reason}." if reason else ""),
        "commands": [shell.split(command)[0].words for command in gate.commands],
        "paths": _globs(gate.paths),
        "tools": [glob.strip().lower() for glob in gate.tools],
    }


def _globs(globs: list[str]) -> list[list[str]]:
    return [[glob, _clue(glob)] for glob in map(str.strip, globs)]


def _clue(glob: str) -> str:
    """The last piece of a glob's plain text, which every match holds."""
    return ["", *filter(None, re.split(r"\[.*\]|[*?/]", normalise(glob).lower()))][-1]


def _check(index: int, command: str, root: str) -> dict[str, Any]:
    simples, folder = shell.split(command), root
    # An agent's shell stays where `cd` left it, so the folder is kept apart from the words.
    while len(simples) > 1 and len(words := simples[0].words) == 2 and words[0] == "cd":
        simples, folder = simples[1:], locate(words[1], folder)
    return {
        "id": f"check {index}",
        "shown": excerpt(command, 2000),
        "folder": folder,
        "words": [simple.words for simple in simples],
        "joiners": [simple.joiner for simple in simples[:-1]],
    }
