"""Applies the config's word on a program's own tools, so that the engine can read their calls."""

from typing import Any

from loopwatch.core import tools
from loopwatch.core.events import Call
from loopwatch.guard.config import LoopGuardConfig

_SUBJECTS = {tools.SHELL: "command", tools.READ: "path"}


def mapped_call(tool: str, arguments: dict[str, Any], config: LoopGuardConfig) -> Call:
    kind = config.tool_kinds.get(tool, "")
    roles = config.tool_arguments.get(tool) or _evident_role(kind, arguments)
    # An argument with a role wins over one that only happens to have the role's name.
    others = {name: value for name, value in arguments.items() if name not in roles}
    return Call(tool, others | {roles[name]: arguments[name] for name in roles if name in arguments}, kind=kind)


def _evident_role(kind: str, arguments: dict[str, Any]) -> dict[str, str]:
    """If a shell or a reader has just one text argument, that is its command or its path."""
    texts = [name for name, value in arguments.items() if isinstance(value, str)]
    return {texts[0]: _SUBJECTS[kind]} if kind in _SUBJECTS and len(texts) == 1 else {}
