"""An agent loop on Anthropic's Messages API. It streams, so that it can cut off a response that runs away.

ANTHROPIC_API_KEY=... python examples/anthropic_agent.py MODEL "Which module reads TOML?"
"""

import sys

from anthropic import Anthropic

from loopwatch import LoopGuard, LoopGuardConfig

SCHEMA = {"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]}
TOOL = {"name": "find_modules", "description": "Standard modules whose name has this word.", "input_schema": SCHEMA}


def find_modules(word):
    return ", ".join(sorted(name for name in sys.stdlib_module_names if word in name)) or "None found."


def answer_call(guard, call, batch):
    verdict = guard.check_call(call.name, call.input, batch=batch)
    if verdict.should_stop:
        sys.exit(f"Stopped: {verdict.summary}")
    if verdict.blocked:
        return {"type": "tool_result", "tool_use_id": call.id, "content": verdict.reason, "is_error": True}
    result = find_modules(**call.input)
    note = guard.record_result(call.name, call.input, result, batch=batch).reason
    return {"type": "tool_result", "tool_use_id": call.id, "content": f"{result}\n{note}"}


def run(model, task):
    client = Anthropic()
    guard = LoopGuard(LoopGuardConfig(max_context_messages=12), bus=lambda event: print(event, file=sys.stderr))
    messages = [{"role": "user", "content": task}]
    for turn in range(50):
        messages = guard.compress_context(messages)
        with client.messages.stream(model=model, max_tokens=2000, messages=messages, tools=[TOOL]) as stream:
            verdicts = map(guard.check_response, stream.text_stream)
            if runaway := next((verdict for verdict in verdicts if verdict.blocked), None):
                guard.end_response()
                messages.append({"role": "assistant", "content": "[cut off]"})
                messages.append({"role": "user", "content": runaway.reason})
                continue
            reply = stream.get_final_message()
        calls = [block for block in reply.content if block.type == "tool_use"]
        if not calls:
            return "".join(block.text for block in reply.content if block.type == "text")
        messages.append({"role": "assistant", "content": reply.content})
        messages.append({"role": "user", "content": [answer_call(guard, call, batch=str(turn)) for call in calls]})
    sys.exit("No answer after 50 responses.")


if __name__ == "__main__":
    print(run(*sys.argv[1:]) if len(sys.argv) == 3 else sys.exit(__doc__))
