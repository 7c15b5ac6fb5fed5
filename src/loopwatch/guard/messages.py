"""Reads a chat history as exchanges, which are the pieces that can be dropped without breaking it.

Knows OpenAI's Chat Completions messages and Responses items, and Anthropic's messages. Agent loops append the
SDKs' own objects as often as dicts, so fields are read from either.
"""

import copy
from collections.abc import Iterable, Mapping
from typing import Any

MARKER = "[Tool result truncated]"

_SYSTEM_ROLES = ("system", "developer")
_RESULT_ROLES = ("tool", "function")
_TEXT_OUTPUT_ITEMS = ("function_call_output", "custom_tool_call_output")


def exchanges(messages: Iterable[Any]) -> list[list[Any]]:
    """Group each response of the model with whatever answered it. Dropping a group keeps roles alternating."""
    groups: list[list[Any]] = []
    group_of_call: dict[str, int] = {}
    for index, message in enumerate(messages):
        if not (_field(message, "role") or _field(message, "type") or _field(message, "id")):
            raise TypeError(f"messages[{index}] is not a message: it is a {type(message).__name__} with no role")
        if not groups or _opens_exchange(groups[-1][-1], message):
            groups.append([])
        groups[-1].append(message)
        group_of_call.update(dict.fromkeys(_calls_made(message), len(groups) - 1))
        # A result can come several messages after its call, and then all that lies between stays with them.
        first = min((group_of_call.get(call, len(groups)) for call in _calls_answered(message)), default=len(groups))
        if first < len(groups) - 1:
            groups[first:] = [[member for group in groups[first:] for member in group]]
            group_of_call.update({call: first for member in groups[first] for call in _calls_made(member)})
    return groups


def is_system(message: Any) -> bool:
    return _field(message, "role") in _SYSTEM_ROLES


def is_from_model(message: Any) -> bool:
    role = _field(message, "role")
    return role == "assistant" or (role is None and not is_result(message))


def is_result(message: Any) -> bool:
    return (
        _field(message, "role") in _RESULT_ROLES
        or _type(message).endswith(("_output", "_response"))
        or any(_type(block) == "tool_result" for block in _blocks(message))
    )


def is_prompt(message: Any) -> bool:
    """Whether the user says something here. A tool result or one of our own notes is not the user speaking."""
    if _field(message, "role") != "user":
        return False
    texts = [_field(block, "text") for block in _blocks(message) if _type(block) != "tool_result"]
    if not _blocks(message):
        texts = [_field(message, "content")]
    return any(not str(text).startswith("<loop-guard>") for text in texts)


def without_results(message: Any) -> Any:
    """The message, or a copy in which the marker stands for each tool result."""
    if _field(message, "role") in _RESULT_ROLES:
        return _replace(message, "content", MARKER)
    if _type(message) in _TEXT_OUTPUT_ITEMS:
        return _replace(message, "output", MARKER)
    if _blocks(message) and is_result(message):
        blocks = [_replace(b, "content", MARKER) if _type(b) == "tool_result" else b for b in _blocks(message)]
        return _replace(message, "content", blocks)
    return message


def _opens_exchange(previous: Any, message: Any) -> bool:
    if is_from_model(message):
        # One response can be several items, such as reasoning and then a call.
        return not is_from_model(previous) or (_is_plain_text(previous) and _is_plain_text(message))
    return is_prompt(message) and not is_result(message) and _field(previous, "role") == "user"


def _is_plain_text(message: Any) -> bool:
    return isinstance(_field(message, "content"), str)


def _calls_made(message: Any) -> list[str]:
    calls = [*(_field(message, "tool_calls") or ()), *(b for b in _blocks(message) if _type(b).endswith("tool_use"))]
    ids = [_field(call, "id") for call in calls] + [None if is_result(message) else _field(message, "call_id")]
    return list(filter(None, ids))


def _calls_answered(message: Any) -> list[str]:
    ids = [_field(block, "tool_use_id") for block in _blocks(message)]
    return list(filter(None, [*ids, _field(message, "tool_call_id"), _field(message, "call_id")]))


def _blocks(message: Any) -> list[Any]:
    content = _field(message, "content")
    return list(content) if isinstance(content, list | tuple) else []


def _type(item: Any) -> str:
    return _field(item, "type") or ""


def _field(item: Any, name: str) -> Any:
    return item.get(name) if isinstance(item, dict | Mapping) else getattr(item, name, None)


def _replace(item: Any, name: str, value: Any) -> Any:
    if isinstance(item, Mapping):
        return {**item, name: value}
    changed = copy.copy(item)
    object.__setattr__(changed, name, value)  # Also for a frozen dataclass.
    return changed
