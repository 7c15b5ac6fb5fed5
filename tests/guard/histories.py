"""Builds chat histories in each API's format, and checks them by that API's rules, apart from the code under test."""

import itertools

FORMATS = ("chat", "responses", "anthropic")


def build(api, steps, task="Fix the build."):
    """A step is a list of tool results, or a pair of texts: the model's answer and the user's next prompt."""
    ids = (f"call_{number}" for number in itertools.count())
    history = [] if api == "anthropic" else [{"role": "system", "content": "Be careful."}]
    history.append({"role": "user", "content": task})
    for step in steps:
        if isinstance(step, tuple):
            history += [{"role": "assistant", "content": step[0]}, {"role": "user", "content": step[1]}]
        else:
            history += _TOOL_USE[api]({next(ids): result for result in step})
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
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}, *calls]},
        {"role": "user", "content": answers},
    ]


_TOOL_USE = {"chat": _chat_tool_use, "responses": _responses_tool_use, "anthropic": _anthropic_tool_use}


def fault(api, history):
    """Why the API would reject this history, or None."""
    return {"chat": _chat_fault, "responses": _responses_fault, "anthropic": _anthropic_fault}[api](history)


def _chat_fault(history):
    waiting = set()
    for message in history:
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                return "a tool message answers no call"
            waiting.remove(message["tool_call_id"])
        elif waiting:
            return "a call has no result"
        else:
            waiting = {call["id"] for call in message.get("tool_calls") or ()}
    return "a call has no result" if waiting else None


def _responses_fault(history):
    waiting = set()
    for item, following in itertools.zip_longest(history, history[1:], fillvalue={}):
        if item.get("type") == "reasoning" and following.get("type") != "function_call":
            return "reasoning lacks the item that followed it"
        if item.get("type") == "function_call":
            waiting.add(item["call_id"])
        elif item.get("type") == "function_call_output":
            if item["call_id"] not in waiting:
                return "an output answers no call"
            waiting.remove(item["call_id"])
    return "a call has no result" if waiting else None


def _anthropic_fault(history):
    waiting = set()
    for message, role in zip(history, itertools.cycle(("user", "assistant"))):
        if message["role"] != role:
            return "roles do not alternate"
        if not message["content"]:
            return "a message is empty"
        blocks = [] if isinstance(message["content"], str) else message["content"]
        results = itertools.takewhile(lambda block: block["type"] == "tool_result", blocks)
        if {block["tool_use_id"] for block in results} != waiting:
            return "results do not match the calls before them"
        waiting = {block["id"] for block in blocks if block["type"] == "tool_use"}
    return "a call has no result" if waiting else None
