"""The formats of chat history that compression knows. Any other is refused, since a guess could lose the task."""

from collections.abc import Mapping
from typing import Any

from loopwatch.guard.formats import gemini, langchain, responses, roles
from loopwatch.guard.formats.reading import Format, field, items, type_of

# The first that recognises a message reads it. Some Responses items and all of Gemini's contents have a role too.
_FORMATS: tuple[Format, ...] = (gemini, responses, langchain, roles)
_KNOWN = "OpenAI's Chat Completions and Responses formats, Anthropic's, Gemini's and LangChain's"


def format_of(message: Any, index: int) -> Format:
    foreign = _foreign_format(message)
    if not foreign:
        for known in _FORMATS:
            if known.recognises(message):
                return known
    raise TypeError(f"messages[{index}] is {foreign or _description(message)}. Compression knows {_KNOWN}.")


def _foreign_format(message: Any) -> str | None:
    """Names the formats that could pass for a known one, but keep their tool calls elsewhere."""
    blocks, parts = items(message, "content"), items(message, "parts")
    if any(field(part, "part_kind") for part in parts):
        return "a Pydantic AI message"
    if any(map(type_of, parts)) or any(type_of(block) in ("tool-call", "tool-result") for block in blocks):
        return "a message of Vercel's AI SDK, or one like it"
    has_untyped_blocks = any(isinstance(block, Mapping) and not type_of(block) for block in blocks)
    if has_untyped_blocks and not langchain.recognises(message):
        return "a Bedrock Converse message, or another whose content blocks have no type"
    if not isinstance(message, Mapping) and field(message, "blocks") is not None and field(message, "role"):
        return f"a {_class_name(message)}, which keeps its content in `blocks`"
    return None


def _description(message: Any) -> str:
    if role := field(message, "role"):
        return f"a {_class_name(message)} with the unknown role {role!r:.60}"
    if kind := type_of(message):
        return f"a {_class_name(message)} of the unknown type {kind!r:.60}"
    return f"not a message: it is a {_class_name(message)} with no role"


def _class_name(message: Any) -> str:
    return f"{type(message).__module__}.{type(message).__name__}".removeprefix("builtins.")
