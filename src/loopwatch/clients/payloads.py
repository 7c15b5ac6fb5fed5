"""What the clients that model their hooks on Claude Code's have in common."""

import json
from typing import Any

from loopwatch.clients.protocol import BEFORE_TOOL, OTHER, STOP, Hook, Reply, UnknownPayloadError
from loopwatch.core.bounded import remember
from loopwatch.core.hashing import digest
from loopwatch.core.wording import guard_note

_MOST_AGENTS = 50
_END_YOUR_TURN = (
    "Every further tool call will be refused. End your turn now, and say what you tried and what blocks you."
)


def text(fields: Any, key: str) -> str:
    value = fields.get(key) if isinstance(fields, dict) else None
    return value if isinstance(value, str) else ""


def envelope(payload: dict[str, Any]) -> Hook:
    """The fields that every event has."""
    session_id, agent_id = text(payload, "session_id"), payload.get("agent_id") or ""
    if not text(payload, "hook_event_name") or not session_id or not isinstance(agent_id, str):
        raise UnknownPayloadError("it names no event, session or agent")
    name = text(payload, "agent_type")[:100] if agent_id else ""
    return Hook(OTHER, payload, session_id[:200], text(payload, "cwd")[:4096], agent_id[:100] or None, name)


def tool_of(payload: dict[str, Any], input_types: Any = dict) -> tuple[str, Any]:
    name, arguments = text(payload, "tool_name"), payload.get("tool_input")
    if not name or not isinstance(arguments, input_types):
        raise UnknownPayloadError("a tool event has no tool name or no input")
    return name, arguments


def stamp(payload: dict[str, Any]) -> str | None:
    """An id for an event that has none: the same in each copy that a second registration brings."""
    if not payload.get("timestamp"):
        return None
    keys = ("hook_event_name", "timestamp", "session_id", "tool_name", "tool_input", "tool_result")
    return digest(json.dumps([payload.get(key) for key in keys], sort_keys=True))


def is_sent_back(payload: dict[str, Any]) -> bool:
    """Whether a prompt is only our own answer to a stop, which some clients submit as if the person had."""
    return text(payload, "prompt").lstrip().startswith("<loop-guard>")


def memory_of(agent_id: str | None, memory: dict[str, Any]) -> dict[str, Any]:
    """One agent's part of the adapter's memory."""
    agents = memory.setdefault("agents", {})
    own: dict[str, Any] = agents.get(agent_id or "", {})
    remember(agents, agent_id or "", own, _MOST_AGENTS)
    return own


def without_stopping(hook: Hook, reply: Reply) -> Reply:
    """The nearest thing to a stop, where a hook cannot end a turn: tell the model to, and refuse what it calls."""
    if not reply.stop:
        return reply
    order = guard_note(_END_YOUR_TURN)
    if hook.moment == BEFORE_TOOL:
        return reply._replace(stop="", deny=f"{reply.deny or guard_note(reply.stop)}\n{order}")
    note = "" if hook.moment == STOP else f"{reply.note or guard_note(reply.stop)}\n{order}"
    return reply._replace(stop="", note=note, toast=reply.toast or reply.stop)
