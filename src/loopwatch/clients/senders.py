"""Tells who sent a payload. Several programs run the hooks that were registered for Claude Code, Copilot or Cursor."""

import os
from typing import Any

from loopwatch.clients.payloads import text
from loopwatch.clients.protocol import UnknownHostError

_MOST_FIELDS = 8


def of_shared_hook(registered_for: str, payload: dict[str, Any]) -> str:
    event = text(payload, "hook_event_name")
    if "workspaceRoot" in payload:
        raise UnknownHostError("Grok")
    may_be_cursor = "workspace_roots" in payload or registered_for == "cursor"
    if "cursor_version" in payload or (may_be_cursor and "conversation_id" in payload):
        return "cursor"
    has_envelope = "hook_event_name" in payload and "session_id" in payload and not event[:1].islower()
    is_stamped = "timestamp" in payload and "prompt_id" not in payload and "permission_mode" not in payload
    if is_stamped and _is_vscode(payload):
        return "vscode"
    is_camel_case_copilot = "sessionId" in payload and "cwd" in payload and "hookEventName" not in payload
    if is_stamped and (has_envelope or is_camel_case_copilot):
        return "copilot" if registered_for == "claude-code" else registered_for
    if has_envelope or not payload:
        return registered_for
    raise UnknownHostError(_name_of_host(payload))


def _is_vscode(payload: dict[str, Any]) -> bool:
    """Its events are stamped like Copilot's, which have no call ids, always a folder, and a log of another name."""
    if not (text(payload, "hook_event_name") or text(payload, "hookEventName"))[:1].isupper():
        return False
    log = text(payload, "transcript_path")
    has_own_log = bool(log) and not log.endswith("events.jsonl")
    return has_own_log or "tool_use_id" in payload or "cwd" not in payload


def _name_of_host(payload: dict[str, Any]) -> str:
    """Hosts tend to put their name in a version field or in a hook's variables. Values are never quoted."""
    for key in payload:
        if key.endswith("_version") and key not in ("schema_version", "protocol_version"):
            return key.removesuffix("_version").title()
    for variable in sorted(os.environ):
        name, _, rest = variable.partition("_")
        if rest in ("HOOK_EVENT", "PROJECT_DIR") and name not in ("CLAUDE", "CI"):
            return name.title()
    return f"a program that sends {', '.join(sorted(payload)[:_MOST_FIELDS])}"
