"""The calls in Claude Code's hook payloads, with each result in the words that its log would have."""

import json
from typing import Any

from loopwatch.clients.claude_code.results import finished
from loopwatch.clients.payloads import text, text_of, tool_of
from loopwatch.core.events import Call
from loopwatch.core.observation import SHELL_TOOLS

# The text that the model gets says all about these, so the batch event can report them.
READS = ("Read", "Grep", "Glob")

_EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_MOST_NUMBERED_LINES = 5_000


def pending(fields: dict[str, Any]) -> Call:
    duration = fields.get("duration_ms")
    return Call(
        *tool_of(fields),
        call_id=text(fields, "tool_use_id")[:100] or None,
        duration_ms=duration if isinstance(duration, int | float) else None,
    )


def failed(payload: dict[str, Any]) -> Call:
    call = pending(payload)._replace(output=text_of(payload.get("error")), error=True)
    return finished(call._replace(refused=payload.get("is_interrupt") is True))


def from_batch(fields: dict[str, Any]) -> Call:
    """A batch has only the text that the model reads, with no word on whether the call failed."""
    call, output = pending(fields), text_of(fields.get("tool_response"))
    exited = call.tool in SHELL_TOOLS and output.startswith("Exit code ")
    call = finished(call._replace(output=output, error=exited or None))
    # A read that fails has an event of its own.
    is_good_read = call.tool in READS and not call.error and not call.refused
    return call._replace(error=False) if is_good_read else call


def from_log(use: dict[str, Any], result: dict[str, Any]) -> Call:
    output, error = text_of(result.get("content")), bool(result.get("is_error"))
    return finished(Call(use["name"], use["input"], output, error, call_id=text(use, "id")[:100]))


def succeeded(payload: dict[str, Any]) -> Call:
    call, response = pending(payload), payload.get("tool_response")
    if not isinstance(response, dict):
        return call._replace(output=text_of(response))
    if call.tool in SHELL_TOOLS:
        return _command(call, response)
    if call.tool in _EDIT_TOOLS:
        replaced = {"old_source": response["old_source"]} if "old_source" in response else {}
        return call._replace(input={**call.input, **replaced})
    if call.tool in ("Grep", "Glob") and isinstance(response.get("filenames"), list):
        return call._replace(output=_found(call.tool, response))
    return call._replace(output=_shown(response))


def _command(call: Call, response: dict[str, Any]) -> Call:
    if response.get("timedOutAfterMs"):  # Without its task's id, so that a command that keeps hanging is a repeat.
        return call._replace(output="Command timed out, and was moved to the background", error=None)
    if task := response.get("backgroundTaskId"):
        return call._replace(output=f"Command running in background with ID: {task}", error=None)
    output = "\n".join(text_of(response[stream]) for stream in ("stdout", "stderr") if response.get(stream))
    if response.get("persistedOutputPath"):
        output += "\n[...]\n"
    return call._replace(output=output, refused=response.get("interrupted") is True)


def _found(tool: str, response: dict[str, Any]) -> str:
    if response.get("mode") in ("content", "count"):
        return text(response, "content") or "No matches found"
    if not (names := response["filenames"]):
        return "No files found"
    heading = f"Found {len(names)} file\n" if len(names) == 1 else f"Found {len(names)} files\n"
    return heading + text_of(names) if tool == "Grep" else text_of(names)


def _shown(response: dict[str, Any]) -> str:
    if "agentId" in response and "content" in response:
        return text_of(response["content"])
    file = response.get("file")
    if isinstance(file, dict) and isinstance(file.get("content"), str):
        first = file["startLine"] if isinstance(file.get("startLine"), int) else 1
        lines = file["content"].split("\n", _MOST_NUMBERED_LINES)
        return "\n".join(f"{number}\t{line}" for number, line in enumerate(lines, first))
    # One line for each value, so that a new one is seen as new. How long it took is no part of the result.
    kept = {key: value for key, value in response.items() if "duration" not in key.lower()}
    return json.dumps(kept, sort_keys=True, separators=("\n", ": ")).replace("\\n", "\n")
