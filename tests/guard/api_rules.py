"""Each provider's documented rules for a history, written apart from the code under test."""

import hashlib
import itertools
import json

THINKING = ("thinking", "redacted_thinking")


def fault(api, history):
    """Why the API would reject this history, or None."""
    return _RULES[api](history)


def thinking_block(history, kind="thinking"):
    """The block that Claude would open its next response with. It is bound to the messages and the block before it."""
    earlier = [_signature(block) for message in history for block in _blocks(message) if block["type"] in THINKING]
    signature = f"{_fingerprint(history)}.{earlier[-1].partition('.')[0] if earlier else ''}"
    return (
        {"type": kind, "thinking": "Hm.", "signature": signature}
        if kind == "thinking"
        else {"type": kind, "data": signature}
    )


def _signature(block):
    return block.get("signature") or block["data"]


def _blocks(message):
    return [] if isinstance(message["content"], str) else message["content"]


def _fingerprint(history):
    """Covers all that the messages say, except their thinking."""
    said = [
        [block for block in _blocks(message) if block["type"] not in THINKING] or message["content"]
        for message in history
    ]
    return hashlib.sha256(json.dumps(said, sort_keys=True).encode()).hexdigest()[:12]


def _thinking_fault(history):
    """Blocks may be left out at the start or at the end, but not between others, and nothing before one may change."""
    previous = None
    for index, message in enumerate(history):
        for block in _blocks(message):
            if block["type"] in THINKING:
                prefix, _, predecessor = _signature(block).partition(".")
                if prefix != _fingerprint(history[:index]) or previous not in (None, predecessor):
                    return f"messages.{index}: the block is bound to a different conversation"
                previous = prefix
    return None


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
        kind = item.get("type", "")
        if kind == "reasoning" and not following.get("type", "").endswith("_call"):
            return "reasoning lacks the item that followed it"
        if kind.endswith("_call"):
            waiting.add(item["call_id"])
        elif kind.endswith("_call_output"):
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
        blocks = _blocks(message)
        results = itertools.takewhile(lambda block: block["type"] == "tool_result", blocks)
        if {block["tool_use_id"] for block in results} != waiting:
            return "results do not match the calls before them"
        waiting = {block["id"] for block in blocks if block["type"] == "tool_use"}
    return "a call has no result" if waiting else _thinking_fault(history)


def _gemini_fault(history):
    waiting = 0
    for content, role in zip(history, itertools.cycle(("user", "model"))):
        if content["role"] != role:
            return "roles do not alternate"
        if sum("functionResponse" in part for part in content["parts"]) != waiting:
            return "responses do not match the calls before them"
        calls = [part for part in content["parts"] if "functionCall" in part]
        if calls and "thoughtSignature" not in calls[0]:
            return "the first call of a step lacks its signature"
        waiting = len(calls)
    return "a call has no result" if waiting else None


def _langchain_fault(history):
    return _chat_fault([message | {"role": message["type"]} for message in history])


_RULES = {
    "chat": _chat_fault,
    "responses": _responses_fault,
    "shell": _responses_fault,
    "anthropic": _anthropic_fault,
    "gemini": _gemini_fault,
    "langchain": _langchain_fault,
}
