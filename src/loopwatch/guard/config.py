"""The guard's settings. The first six are named and ordered as in OpenJarvis."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from loopwatch.core.tools import EDIT, OTHER, READ, SHELL, WRITE

_KINDS = (SHELL, READ, EDIT, WRITE, OTHER)
_ROLES = ("command", "path", "old", "new", "content")
_MINIMUMS = {
    "max_identical_calls": 1,
    "ping_pong_window": 0,
    "poll_tool_budget": 1,
    "max_context_messages": 1,
    "max_ignored_blocks": 0,
}


@dataclass(slots=True)
class LoopGuardConfig:
    enabled: bool = True
    """Off, nothing is blocked, reported or compressed."""
    max_identical_calls: int = 3
    """Identical calls that may run without progress. The next is blocked."""
    ping_pong_window: int = 6
    """How many calls are searched for two laps of a cycle: 4 finds A-B-A-B, 6 also A-B-C-A-B-C, and 0 none."""
    poll_tool_budget: int = 5
    """Calls that each polling tool may make without progress, whatever their arguments."""
    max_context_messages: int = 100
    """The most messages that `compress_context` returns."""
    warn_before_block: bool = False
    """The first call over a limit only gets a warning."""
    polling_tools: Collection[str] = ()
    """The tools that have the poll budget in place of every other rule."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """For the other detectors: keys of the settings file, such as "mode" or "error_streak.limit"."""
    max_ignored_blocks: int = 3
    """Blocks in a row that the agent may ignore. The next has `should_stop`."""
    tool_kinds: Mapping[str, str] = field(default_factory=dict)
    """For tools whose arguments do not tell: "shell", "read", "edit", "write" or "other", by the tool's name."""
    tool_arguments: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By the tool's name, which of its arguments is the "command", "path", "old", "new" or "content"."""

    def __post_init__(self) -> None:
        for name, minimum in _MINIMUMS.items():
            value = getattr(self, name)
            if not isinstance(value, int) or value < minimum:
                raise ValueError(f"{name} must be a whole number, {minimum} or more, not {value!r}")
        if isinstance(self.polling_tools, str):
            raise ValueError(f"polling_tools must be a collection of names: write [{self.polling_tools!r}]")
        self._check_tools()

    def _check_tools(self) -> None:
        if not isinstance(self.tool_kinds, Mapping):
            raise ValueError('tool_kinds must be a mapping, such as {"launch": "shell"}')
        for tool, kind in self.tool_kinds.items():
            if kind not in _KINDS:
                raise ValueError(f"tool_kinds[{tool!r}] must be one of {', '.join(_KINDS)}, not {kind!r}")
        by_tool = self.tool_arguments
        if not isinstance(by_tool, Mapping) or not all(isinstance(roles, Mapping) for roles in by_tool.values()):
            raise ValueError('tool_arguments must be a mapping of mappings, such as {"amend": {"target": "path"}}')
        for tool, roles in by_tool.items():
            for argument, role in roles.items():
                if role not in _ROLES:
                    raise ValueError(
                        f"tool_arguments[{tool!r}][{argument!r}] must be one of {', '.join(_ROLES)}, not {role!r}"
                    )
