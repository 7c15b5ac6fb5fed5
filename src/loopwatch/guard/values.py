"""Turns whatever a program passes as a tool's arguments or result into what the engine reads."""

import json
from collections.abc import Mapping
from typing import Any

from loopwatch.guard.formats.reading import field, type_of

Arguments = str | Mapping[str, Any] | None

_EXIT_CODE_FIELDS = ("exit_code", "returncode", "exitCode", "return_code")
_OUTPUT_FIELDS = ("stdout", "stderr", "output")
_MOST_DEPTH = 50


def parse_arguments(arguments: Arguments) -> dict[str, Any]:
    """The same dict for the same arguments, however they came. Text that is not JSON is itself the argument."""
    text = arguments if isinstance(arguments, str) else json.dumps(_plain(arguments or {}))
    try:
        value = json.loads(text.strip() or "{}")
    except (ValueError, RecursionError):
        value = text
    return value if isinstance(value, dict) else {"input": value}


def read_result(result: object) -> tuple[str, bool]:
    """The result as text, and whether it shows that the call failed."""
    if isinstance(result, str | bytes):
        return _text(result), False
    if (text := text_of_blocks(result)) is not None:
        return text, False
    exit_codes = [code for name in _EXIT_CODE_FIELDS if isinstance(code := field(result, name), int)]
    outputs = [_text(output) for name in _OUTPUT_FIELDS if isinstance(output := field(result, name), str | bytes)]
    if exit_codes and outputs:
        heading = [f"Exit code {exit_codes[0]}"] if exit_codes[0] else []
        return "\n".join(heading + list(dict.fromkeys(outputs))), exit_codes[0] != 0
    if isinstance(result, BaseException):
        return f"{type(result).__name__}: {result}", True
    return json.dumps(_plain(result), indent=0), False


def text_of_blocks(result: object) -> str | None:
    """The text of a result that is made of text blocks alone, as an MCP tool's is."""
    blocks = result if isinstance(result, list) else [result]
    if blocks and all(type_of(block) == "text" and isinstance(field(block, "text"), str) for block in blocks):
        return "\n".join(field(block, "text") for block in blocks)
    return None


def _text(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode(errors="replace")


def _plain(value: object, parents: tuple[int, ...] = ()) -> object:
    """What JSON can hold. A key may be of any type, and a container may hold itself."""
    if value is None or isinstance(value, str | int | float):
        return value
    if id(value) in parents or len(parents) > _MOST_DEPTH:
        return "..."
    inside = (*parents, id(value))
    if isinstance(value, Mapping):
        return {key if isinstance(key, str) else repr(key): _plain(member, inside) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(member, inside) for member in value]
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    return repr(value)
