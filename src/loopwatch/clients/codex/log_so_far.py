"""What Codex's hook payloads leave out, read from the end of the session log."""

from typing import Any

from loopwatch.clients import log_tail
from loopwatch.clients.codex.memory import AgentMemory
from loopwatch.clients.codex.tools import REFUSALS
from loopwatch.clients.payloads import text
from loopwatch.core.events import Text

_PATCH_ERROR = "apply_patch verification failed"


def finished_item(path: str, call_id: str) -> dict[str, Any]:
    """The record of a finished call, with a command's exit code. Empty if the log has none."""
    for row in log_tail.newest_first(log_tail.lines_from(path)[0], call_id.encode(errors="replace")):
        item = _payload(row).get("item")
        if isinstance(item, dict) and item.get("id") == call_id:
            return item
    return {}


def shows_compaction(lines: list[bytes]) -> bool:
    rows = log_tail.newest_first(lines, b'"ContextCompaction"')
    return any(text(_payload(row).get("item"), "type") == "ContextCompaction" for row in rows)


def catch_up(lines: list[bytes], memory: AgentMemory) -> list[Text]:
    """Return the new words of the latest response, and keep a name for that response in `memory["batch"]`."""
    texts: list[Text] = []
    batch = ""
    for row in log_tail.newest_first(lines, b'"token_count"', b'"AgentMessage"', b'"Reasoning"'):
        # The count follows the results of a response's calls.
        if _payload(row).get("type") != "token_count":
            texts[:0] = _words(_payload(row).get("item"))
            continue
        batch = batch or f"{row.get('ordinal')} {row.get('timestamp')}"[:60]
        if texts:
            break
    if batch:
        memory["batch"] = batch
    elif "batch" not in memory and any(log_tail.newest_first(lines, b'"token_usage_record"')):
        memory["batch"] = "first"
    return texts


def patch_error(path: str, offset: int) -> str | None:
    """Why the patch that started at `offset` was not applied: "" if the log does not say, None if it was refused."""
    lines = log_tail.lines_from(path, offset)[0]
    for row in reversed(list(log_tail.newest_first(lines, b'_call_output"'))):
        output = _payload(row).get("output")
        # A script's output is a list, which ends with what went wrong.
        said = text(output[-1], "text") if isinstance(output, list) and output else text(_payload(row), "output")
        said = said.removeprefix("Script error:\n")
        if any(mark in said[:100] for mark in REFUSALS):
            return None
        if said.startswith(_PATCH_ERROR):
            return said
    return ""


def _payload(row: dict[str, Any]) -> dict[str, Any]:
    return row["payload"] if isinstance(row.get("payload"), dict) else {}


def _words(item: Any) -> list[Text]:
    if text(item, "type") == "AgentMessage" and isinstance(item.get("content"), list):
        return [Text(text(block, "text")) for block in item["content"]]
    if text(item, "type") == "Reasoning" and isinstance(item.get("summary_text"), list):
        return [Text(part, "thinking") for part in item["summary_text"] if isinstance(part, str)]
    return []
