"""Builds chat histories in each API's format, and compresses them."""

import itertools
import json

from hypothesis import strategies as st

from loopwatch import LoopGuard, LoopGuardConfig
from tests.guard.api_rules import thinking_block

FORMATS = ("chat", "responses", "shell", "anthropic", "gemini", "langchain")
MARKER = "[Tool result truncated]"
LONG = "x" * 2000


def compress(history, limit=100, **budget):
    """The compressed history, and the stage that the bus was told of."""
    events = []
    result = LoopGuard(LoopGuardConfig(max_context_messages=limit), bus=events.append).compress_context(
        history, **budget
    )
    return result, events[0]["stage"] if events else None


def size(history):
    return sum(len(json.dumps(message)) for message in history)


def numbered(steps):
    return [(step[0], f"{n}: {step[1]}") if isinstance(step, tuple) else step for n, step in enumerate(steps)]


texts = st.sampled_from(["ok", "y" * 60, LONG])
step_lists = st.lists(st.lists(texts, min_size=1, max_size=3) | st.tuples(texts, texts), max_size=25).map(numbered)


def build(api, steps, task="Fix the build."):
    """A step is a list of tool results, or a pair of texts: the model's answer and the user's next prompt."""
    ids = (f"call_{number}" for number in itertools.count())
    history = [] if api in ("anthropic", "gemini") else [said(api, "system", "Be careful.")]
    history.append(said(api, "user", task))
    for step in steps:
        if isinstance(step, tuple):
            history += [said(api, "assistant", step[0]), said(api, "user", step[1])]
        else:
            history += _TOOL_USE[api]({next(ids): result for result in step})
    return history


def said(api, role, text):
    if api == "gemini":
        return {"role": "model" if role == "assistant" else role, "parts": [{"text": text}]}
    if api == "langchain":
        return {"type": {"assistant": "ai", "user": "human"}.get(role, role), "content": text}
    return {"role": role, "content": text}


def continued_with_thinking(history, messages, kind="thinking"):
    """An Anthropic history with more messages, in which each response opens with a block signed for its place."""
    history = list(history)
    for message in messages:
        if message["role"] == "assistant":
            content = message["content"]
            blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
            message = message | {"content": [thinking_block(history, kind), *blocks]}
        history.append(message)
    return history


def _chat_tool_use(results):
    calls = [{"id": id, "type": "function", "function": {"name": "run", "arguments": "{}"}} for id in results]
    return [
        {"role": "assistant", "content": None, "tool_calls": calls},
        *({"role": "tool", "tool_call_id": id, "content": result} for id, result in results.items()),
    ]


def _responses_tool_use(results):
    return [
        {"type": "reasoning", "id": f"rs_{next(iter(results))}", "summary": []},
        *({"type": "function_call", "call_id": id, "name": "run", "arguments": "{}"} for id in results),
        *({"type": "function_call_output", "call_id": id, "output": result} for id, result in results.items()),
    ]


def _anthropic_tool_use(results):
    calls = [{"type": "tool_use", "id": id, "name": "run", "input": {}} for id in results]
    answers = [{"type": "tool_result", "tool_use_id": id, "content": result} for id, result in results.items()]
    return [
        {"role": "assistant", "content": calls},
        {"role": "user", "content": answers},
    ]


def _shell_tool_use(results):
    """The Responses API's own shell tool."""
    outcome = {"type": "exit", "exit_code": 0}
    return [
        {"type": "reasoning", "id": f"rs_{next(iter(results))}", "summary": []},
        *({"type": "shell_call", "call_id": id, "action": {"commands": ["make"]}} for id in results),
        *(
            {"type": "shell_call_output", "call_id": id, "output": [{"stdout": text, "stderr": "", "outcome": outcome}]}
            for id, text in results.items()
        ),
    ]


def _gemini_tool_use(results):
    calls = [{"functionCall": {"name": "run", "args": {}}} for _ in results]
    calls[0]["thoughtSignature"] = "c2ln"
    answers = [{"functionResponse": {"name": "run", "response": {"output": text}}} for text in results.values()]
    return [{"role": "model", "parts": calls}, {"role": "user", "parts": answers}]


def _langchain_tool_use(results):
    return [
        {"type": "ai", "content": "Running.", "tool_calls": [{"id": id, "name": "run", "args": {}} for id in results]},
        *({"type": "tool", "content": result, "tool_call_id": id} for id, result in results.items()),
    ]


_TOOL_USE = {
    "chat": _chat_tool_use,
    "responses": _responses_tool_use,
    "shell": _shell_tool_use,
    "anthropic": _anthropic_tool_use,
    "gemini": _gemini_tool_use,
    "langchain": _langchain_tool_use,
}
