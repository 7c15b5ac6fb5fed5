"""Invented hook payloads of ordinary size, in each client's shape. Every call is new, so nothing is skipped."""

import json
from pathlib import Path


def test_output(number):
    lines = [f"tests/test_{number}.py::test_case_{case} PASSED [{case * 2}%]" for case in range(40)]
    lines += [f"E   assert {number} == 108", f"tests/test_{number}.py:12: AssertionError"]
    return "\n".join([*lines, "1 failed, 40 passed in 0.84s"])


def _replacement(number):
    old = "\n".join(f"    total_{line} = price * count + {number}" for line in range(8))
    return old, old.replace("price", "discounted")


def _append(log, row):
    with log.open("a", encoding="utf-8") as file:
        print(json.dumps(row), file=file)


def _claude_code(kind, number, command, log):
    words = [{"type": "text", "text": f"Now I will look at why case {number} fails."}]
    _append(log, {"type": "user", "message": {"content": "ok"}})
    _append(log, {"type": "assistant", "message": {"id": f"msg_{number}", "content": words}})
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": f"toolu_{number}"}
    output = f"Exit code 1\n{test_output(number)}"
    if kind == "batch":
        return {"hook_event_name": "PostToolBatch", "tool_calls": [call | {"tool_response": output}]}
    if kind == "before":
        return call | {"hook_event_name": "PreToolUse"}
    if kind == "shell":
        return call | {"hook_event_name": "PostToolUseFailure", "error": output}
    old, new = _replacement(number)
    edit = {"file_path": f"src/module_{number % 30}.py", "old_string": old, "new_string": new}
    response = {"originalFile": old * 40, "structuredPatch": []}
    return call | {"hook_event_name": "PostToolUse", "tool_name": "Edit", "tool_input": edit, "tool_response": response}


def _codex(kind, number, command, log):
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": f"call_{number}"}
    if kind == "before":
        return call | {"hook_event_name": "PreToolUse"}
    item = {
        "type": "CommandExecution",
        "id": f"call_{number}",
        "aggregated_output": test_output(number),
        "exit_code": 1,
    }
    _append(log, {"type": "event_msg", "payload": {"type": "item_completed", "item": item}})
    return call | {"hook_event_name": "PostToolUse", "tool_response": test_output(number)}


def _gemini(kind, number, command, log):
    call = {"tool_name": "run_shell_command", "tool_input": {"command": command}, "timestamp": str(number)}
    _append(log, {"id": f"message-{number}", "type": "gemini", "content": f"Now case {number}.", "thoughts": []})
    if kind == "before":
        return call | {"hook_event_name": "BeforeTool"}
    content = f"Output: {test_output(number)}\nExit Code: 1\nProcess Group PGID: {number}"
    response = {"llmContent": f"<untrusted_context>\n{content}\n</untrusted_context>"}
    return call | {"hook_event_name": "AfterTool", "tool_response": response}


def _copilot(kind, number, command, log):
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "timestamp": str(number)}
    if kind == "before":
        return call | {"hook_event_name": "PreToolUse"}
    text = f"{test_output(number)}\n<shellId: {number} completed with exit code 1>"
    return call | {
        "hook_event_name": "PostToolUse",
        "tool_result": {"result_type": "success", "text_result_for_llm": text},
    }


SHAPES = {"claude-code": _claude_code, "codex": _codex, "gemini": _gemini, "copilot": _copilot}


def payload(client, kind, number, session, project: Path, log: Path):
    """`kind` is shell, edit, batch or before. The client's log grows, as it would."""
    command = f"cd tests && python -m pytest -v test_{number}.py 2>&1"
    common = {"session_id": session, "cwd": str(project), "transcript_path": str(log)}
    return json.dumps(common | SHAPES[client](kind, number, command, log)).encode()
