"""What Copilot's hook payloads leave out, read from the end of the session log, which all agents share."""

import os
from contextlib import suppress
from typing import Any

from loopwatch.clients import log_tail

_MOST_SESSIONS = 4


def _folder() -> str:
    return os.path.join(os.environ.get("COPILOT_HOME") or os.path.expanduser("~/.copilot"), "session-state")


def path_of(session_id: str) -> str:
    return os.path.join(_folder(), session_id, "events.jsonl")


def main_session(parent_id: str) -> str:
    """The session that a subagent works in. Its parent may be a subagent too, which has no folder."""
    if os.path.isdir(os.path.join(_folder(), parent_id)):
        return parent_id
    with suppress(OSError):
        sessions = [name for name in os.listdir(_folder()) if os.path.isfile(path_of(name))]
        for session_id in sorted(sessions, key=lambda name: -os.path.getmtime(path_of(name)))[:_MOST_SESSIONS]:
            rows = log_tail.newest_first(
                log_tail.lines_from(path_of(session_id))[0], parent_id.encode(errors="replace")
            )
            if any(row.get("agentId") == parent_id for row in rows):
                return session_id
    return parent_id


def latest_response(lines: list[bytes], agent_id: str | None) -> Any:
    """The agent's latest response in these lines, if any. The client may write it a call late."""
    for row in log_tail.newest_first(lines, b'"assistant.message"'):
        if row.get("type") == "assistant.message" and row.get("agentId") == agent_id:
            return row.get("data")
    return None
