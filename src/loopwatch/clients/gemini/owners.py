"""Whose call is this? Gemini's hooks do not say, but each agent's log lists its calls before they run.

The before-tool event shows when a subagent starts. While one runs, a call belongs to the one agent whose latest
message lists it. Without such a message it belongs to the only subagent running, and otherwise to nobody.
"""

import json
import os
from typing import Any, NamedTuple, TypedDict

from loopwatch.clients import log_tail, payloads
from loopwatch.clients.payloads import text
from loopwatch.clients.protocol import Hook
from loopwatch.core.hashing import digest

_MOST_RUNNING = 16
_NOT_WAITING = ("", "success", "error", "cancelled")


class Subagent(TypedDict):
    start: str  # Names the event that started it.
    task: str  # A hash of its arguments.
    id: str
    name: str


class Owner(NamedTuple):
    agent_id: str | None
    name: str
    message: dict[str, Any]  # The response that made the call. Empty if the log does not show it.
    log_path: str


def latest_message(log: str) -> dict[str, Any]:
    rows = log_tail.newest_first(log_tail.lines_from(log)[0], b'"gemini"')
    return next((row for row in rows if row.get("type") == "gemini"), {})


def started(hook: Hook, running: list[Subagent]) -> None:
    arguments = hook.payload["tool_input"]
    task = digest(json.dumps(arguments, sort_keys=True))
    start = payloads.stamp(hook.payload) or task
    if all(subagent["start"] != start for subagent in running):
        running.append({"start": start, "task": task, "id": start, "name": text(arguments, "agent_name")[:100]})
        del running[:-_MOST_RUNNING]


def returned(hook: Hook, running: list[Subagent]) -> str | None:
    task = digest(json.dumps(hook.payload["tool_input"], sort_keys=True))
    for subagent in running:
        if subagent["task"] == task:
            running.remove(subagent)
            return subagent["id"]
    return None


def owner_of(hook: Hook, running: list[Subagent]) -> Owner | None:
    log = hook.log_path
    main = Owner(None, "", _message_with_call(log, hook), log)
    if not running:
        return main
    names = {subagent["name"] for subagent in running}
    name = names.pop() if len(names) == 1 else ""
    subagents = (
        Owner(agent_id, name, _message_with_call(path, hook), path) for agent_id, path in _subagent_logs(log, hook)
    )
    claims = [owner for owner in (main, *subagents) if owner.message]
    alone = running[0] if len(running) == 1 else None
    if not claims and alone:
        return Owner(alone["id"], name, {}, "")
    if len(claims) != 1:
        return None
    if alone and claims[0].agent_id:
        alone["id"] = claims[0].agent_id
    return claims[0]


def _message_with_call(log: str, hook: Hook) -> dict[str, Any]:
    message = latest_message(log)
    calls = message["toolCalls"] if isinstance(message.get("toolCalls"), list) else []
    waiting = [(call.get("name"), call.get("args")) for call in calls if text(call, "status") not in _NOT_WAITING]
    return message if (hook.payload["tool_name"], hook.payload["tool_input"]) in waiting else {}


def _subagent_logs(log: str, hook: Hook) -> list[tuple[str, str]]:
    """The id and log of each subagent that was active last."""
    try:
        with os.scandir(log and os.path.join(os.path.dirname(log), hook.session_id)) as entries:
            logs = sorted(entries, key=lambda entry: entry.stat().st_mtime)[-_MOST_RUNNING:]
    except (OSError, ValueError):
        return []
    return [(entry.name.removesuffix(".jsonl"), entry.path) for entry in logs]
