"""What Claude Code's hook payloads leave out, read from the end of the session log."""

import os
from contextlib import suppress
from typing import Any

from loopwatch.clients import log_tail
from loopwatch.clients.claude_code import tools
from loopwatch.clients.payloads import text
from loopwatch.core.events import Call, Text

Message = dict[str, Any]  # The log has a row for each content block, and each repeats the message's other fields.


def path_of(session_log: str, agent_id: str | None) -> str:
    """An agent's own log. A workflow keeps those of its agents in a folder for each run."""
    if not agent_id:
        return session_log
    folder, name = os.path.join(session_log.removesuffix(".jsonl"), "subagents"), f"agent-{agent_id}.jsonl"
    usual = os.path.join(folder, name)
    if not os.path.exists(usual):
        with suppress(OSError, ValueError):
            for run in os.listdir(os.path.join(folder, "workflows")):
                if os.path.exists(path := os.path.join(folder, "workflows", run, name)):
                    return path
    return usual


def latest_response(lines: list[bytes]) -> list[Message]:
    """The rows of the last response in these lines, oldest first."""
    response: list[Message] = []
    for row in log_tail.newest_first(lines, b'"assistant"', b'"user"'):
        if row.get("type") == "user" and response:
            break
        if row.get("type") == "assistant" and isinstance(row.get("message"), dict):
            response.insert(0, row["message"])
    return response


def words_in(response: list[Message]) -> list[Text]:
    blocks = [block for message in response for block in _blocks(message, "text", "thinking")]
    return [Text(text(block, block["type"]), block["type"]) for block in blocks]


def call_ids_in(response: list[Message]) -> list[tuple[str, str]]:
    """The id of each call, with that of its response."""
    return [
        (text(block, "id")[:100], text(message, "id")[:100])
        for message in response
        for block in _blocks(message, "tool_use")
    ]


def reads_before(path: str, call_id: str) -> list[Call]:
    """The reads that come before a call in its response, as far as the log has their results yet."""
    lines, clue = log_tail.lines_from(path)[0], call_id.encode(errors="replace")
    if not any(clue in line for line in reversed(lines)):
        return []  # Without this check, a log that lags would be decoded to its start.
    reads = []
    for use in _calls_before(lines, call_id):
        is_read = use.get("name") in tools.READS and isinstance(use.get("input"), dict)
        if is_read and (result := _result_of(lines, text(use, "id"))):
            reads.append(tools.from_log(use, result))
    return reads


def _calls_before(lines: list[bytes], call_id: str) -> list[dict[str, Any]]:
    earlier: list[dict[str, Any]] = []
    response_id = None
    for row in log_tail.newest_first(lines, b'"tool_use"'):
        message = row.get("message")
        for use in reversed(_blocks(message, "tool_use")):
            if response_id is None:
                if use.get("id") == call_id:
                    response_id = text(message, "id")
            elif text(message, "id") == response_id:
                earlier.insert(0, use)
            else:
                return earlier
    return earlier


def _result_of(lines: list[bytes], call_id: str) -> dict[str, Any] | None:
    for row in log_tail.newest_first(lines, call_id.encode(errors="replace")):
        for result in _blocks(row.get("message"), "tool_result"):
            if result.get("tool_use_id") == call_id:
                return result
    return None


def _blocks(message: object, *kinds: str) -> list[dict[str, Any]]:
    content = message.get("content") if isinstance(message, dict) else None
    return [block for block in content if text(block, "type") in kinds] if isinstance(content, list) else []
