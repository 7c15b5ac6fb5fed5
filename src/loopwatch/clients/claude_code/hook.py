"""Claude Code's hook payloads and answers."""

import json
from typing import Any, TypedDict

from loopwatch.clients import log_tail, payloads, protocol
from loopwatch.clients.claude_code import tools
from loopwatch.clients.claude_code.results import NOTIFICATION
from loopwatch.clients.payloads import text
from loopwatch.clients.protocol import Hook, HookAdapter, Reply, UnknownPayloadError
from loopwatch.core.bounded import remember
from loopwatch.core.events import Call, Compact, Notification, Text, Turn

_MOST_BATCH_CALLS = 100


class Memory(TypedDict, total=False):
    log_offsets: log_tail.Offsets
    batches: dict[str, int]  # How many batch events each agent has had.
    responses: dict[str, str]  # The response that made each call, by the call's id, until a batch event is seen.
    reports_each_call: bool  # A call has had an event of its own.


def read(payload: dict[str, Any]) -> Hook | None:
    hook, event = payloads.envelope(payload), payload["hook_event_name"]
    hook = hook._replace(
        moment=protocol.AFTER_TOOL,
        can_toast=hook.agent_id is None,  # The client hides a subagent's.
        can_note=True,
        log_path=_log_path(hook),
        can_stop=event in ("PreToolUse", "PostToolUse", "PostToolBatch", "Stop"),
    )
    match event:
        case "PostToolUse":
            returned = text(payload.get("tool_response"), "agentId")
            return hook._replace(events=(tools.succeeded(payload),), returned_agent=returned or None)
        case "PostToolUseFailure":
            return hook._replace(events=(tools.failed(payload),))
        case "PostToolBatch":
            if not isinstance(calls := payload.get("tool_calls"), list):
                raise UnknownPayloadError("a batch lists no calls")
            usable = [call for call in calls if isinstance(call, dict) and isinstance(call.get("tool_input"), dict)]
            return hook._replace(events=tuple(map(tools.from_batch, usable[-_MOST_BATCH_CALLS:])))
        case "PreToolUse":
            return hook._replace(moment=protocol.BEFORE_TOOL, pending=tools.pending(payload), can_ask=True)
        case "UserPromptSubmit" if (prompt := text(payload, "prompt").lstrip()).startswith(NOTIFICATION):
            task = prompt.partition("<task-id>")[2].partition("<")[0]
            return hook._replace(moment=protocol.OTHER, events=(Notification(),), returned_agent=task or None)
        case "UserPromptSubmit":
            return hook._replace(moment=protocol.TURN_START, events=(Turn(),))
        case "SubagentStart" if hook.agent_id:
            return hook._replace(moment=protocol.TURN_START, events=(Turn(),))
        case "SessionStart":
            compacted = payload.get("source") == "compact"
            return hook._replace(moment=protocol.SESSION_START, events=(Compact(),) if compacted else ())
        case "Stop":
            return hook._replace(moment=protocol.STOP, can_note=False)  # A note here would force another turn.
    return None


def place(hook: Hook, memory: Memory) -> Hook | None:
    event, agent = hook.payload["hook_event_name"], hook.agent_id or ""
    if hook.moment in (protocol.SESSION_START, protocol.TURN_START):
        log_tail.skip_to_end(hook.log_path, memory.setdefault("log_offsets", {}))
    elif hook.moment in (protocol.AFTER_TOOL, protocol.STOP):
        hook = hook._replace(events=(*_catch_up(hook, memory), *hook.events))
    # Until a batch event has been seen, there may be none registered to end a batch, so the log has to say.
    batches = memory.setdefault("batches", {})
    if batches or event == "PostToolBatch":
        hook = hook._replace(batch=str(batches.get(agent, 0)))
    else:
        hook = hook._replace(batch=memory.get("responses", {}).get(text(hook.payload, "tool_use_id")) or None)
    if event in ("PostToolUse", "PostToolUseFailure"):
        memory["reports_each_call"] = True
    elif event == "PostToolBatch":
        remember(batches, agent, batches.get(agent, 0) + 1, payloads.MOST_AGENTS)
        if memory.get("reports_each_call"):
            hook = hook._replace(events=tuple(map(_denied_unless_rejected, hook.events)))
    return hook


def _denied_unless_rejected(event: Any) -> Any:
    """A call that ran has had an event of its own. One that is new in the batch never ran, whatever the wording."""
    return event._replace(refused=True) if isinstance(event, Call) and event.error is None else event


def _log_path(hook: Hook) -> str:
    path = text(hook.payload, "transcript_path")
    return f"{path.removesuffix('.jsonl')}/subagents/agent-{hook.agent_id}.jsonl" if hook.agent_id else path


def _catch_up(hook: Hook, memory: Memory) -> list[Text]:
    """The words of the latest response, if the log has gained them. `memory` keeps the response of each call."""
    texts: list[Text] = []
    in_response = False
    lines = log_tail.new_lines(hook.log_path, memory.setdefault("log_offsets", {}))
    for row in log_tail.newest_first(lines, b'"assistant"', b'"user"'):
        if row.get("type") == "user" and in_response:
            break
        if row.get("type") != "assistant" or not isinstance(message := row.get("message"), dict):
            continue
        in_response = True
        for block in reversed(message["content"]) if isinstance(message.get("content"), list) else ():
            if (kind := text(block, "type")) in ("text", "thinking"):
                texts.insert(0, Text(text(block, kind), kind))
            elif kind == "tool_use" and not memory.get("batches"):
                remember(memory.setdefault("responses", {}), text(block, "id")[:100], text(message, "id")[:100])
    return texts


def answer(hook: Hook, reply: Reply) -> str:
    fields = payloads.answer_fields(hook, reply)
    if reply.held_toast:
        # A desktop notification, at once, where the terminal has them. The toast follows from the main agent's hook.
        fields["terminalSequence"] = f"\x1b]9;{reply.held_toast.splitlines()[-1]}\x07"
    return json.dumps(fields) if fields else ""


ADAPTER = HookAdapter(read, place, answer)
