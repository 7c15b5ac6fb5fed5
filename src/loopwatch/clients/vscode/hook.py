"""VS Code's hook payloads and answers. It runs the hooks that are registered for Copilot and for Claude Code."""

import json
from typing import Any, TypedDict

from loopwatch.clients import log_tail, payloads, protocol
from loopwatch.clients.payloads import text, text_of
from loopwatch.clients.protocol import Hook, HookAdapter, Reply, UnknownPayloadError
from loopwatch.clients.vscode import subagents, tools
from loopwatch.core.events import Call, Compact, Text, Turn


class Memory(TypedDict, total=False):
    stamps: list[str]
    subagents: subagents.Subagents
    response: str  # The id of the latest response whose words were taken.


def read(payload: dict[str, Any]) -> Hook | None:
    # Early versions spell these two in camelCase.
    payload = {"hook_event_name": payload.get("hookEventName"), "session_id": payload.get("sessionId")} | payload
    hook = payloads.envelope(payload)._replace(can_toast=True, can_note=True)
    match payload["hook_event_name"]:
        case "PreToolUse":
            return hook._replace(moment=protocol.BEFORE_TOOL, pending=_started(payload), can_stop=True, can_ask=True)
        case "PostToolUse":
            if payload.get("tool_response") is None:
                raise UnknownPayloadError("a finished call has no result")
            call = tools.finished(_started(payload), text_of(payload["tool_response"]))
            hook = hook._replace(events=(call,), counted=not tools.is_blind_look(call))
            return hook._replace(moment=protocol.AFTER_TOOL, can_stop=True)
        case "UserPromptSubmit":
            return hook._replace(moment=protocol.TURN_START, events=(Turn(),))
        case "SubagentStart" if hook.agent_id:
            return hook._replace(moment=protocol.TURN_START, events=(Turn(),))
        case "SessionStart":
            return hook._replace(moment=protocol.SESSION_START)
        case "PreCompact":
            return hook._replace(events=(Compact(),), can_toast=False, can_note=False)
        case "Stop":
            return hook._replace(moment=protocol.STOP, can_note=False, can_stop=True)
    return None


def _started(payload: dict[str, Any]) -> Call:
    call = tools.started(*payloads.tool_of(payload))
    return call._replace(call_id=text(payload, "tool_use_id")[:100] or payloads.stamp(payload))


def place(hook: Hook, memory: Memory) -> Hook | None:
    # A second registration must refuse what the first did, so a pending call is never skipped.
    if not hook.pending and payloads.is_second_copy(payloads.stamp(hook.payload), memory.setdefault("stamps", [])):
        return None
    owned = subagents.with_owner(hook, memory.setdefault("subagents", subagents.Subagents(asked=[], running=[])))
    if owned is None or hook.moment not in (protocol.BEFORE_TOOL, protocol.AFTER_TOOL, protocol.STOP):
        return owned
    response = _response(owned)
    response_id = text(response, "messageId")[:100]
    if not owned.counted or response_id in ("", memory.get("response")):
        return owned._replace(batch=response_id or None)
    memory["response"] = response_id
    words = Text(text(response, "reasoningText"), "thinking"), Text(text(response, "content"))
    return owned._replace(batch=response_id, events=(*(block for block in words if block.text), *owned.events))


def _response(hook: Hook) -> object:
    """From the log, the response that made this call or, at a stop, the last one."""
    call_id = text(hook.payload, "tool_use_id").partition("__vscode")[0]
    lines = log_tail.lines_from(hook.log_path)[0]
    responses = [line for line in lines if b'"assistant.message"' in line]
    for row in log_tail.newest_first(responses, call_id.encode(errors="replace")):
        if row.get("type") == "assistant.message":
            return row.get("data")
    return None


def answer(hook: Hook, reply: Reply) -> str:
    # Around a tool, `continue: false` fails only that call.
    fields = payloads.answer_fields(hook, payloads.without_stopping(hook, reply)._replace(send_back=""))
    if reply.send_back:
        fields["hookSpecificOutput"] = {"hookEventName": "Stop", "decision": "block", "reason": reply.send_back}
    return json.dumps(fields) if fields else ""


ADAPTER = HookAdapter(read, place, answer)
