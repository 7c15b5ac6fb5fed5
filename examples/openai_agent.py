"""An agent loop on OpenAI's Chat Completions API, which answers a question about Python's modules.

OPENAI_API_KEY=... python examples/openai_agent.py MODEL "Which module reads TOML?"
"""

import json
import sys

from openai import OpenAI

from loopwatch import LoopGuard, LoopGuardConfig

SCHEMA = {"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]}
TOOL = {"name": "find_modules", "description": "Standard modules whose name has this word.", "parameters": SCHEMA}


def find_modules(word):
    return ", ".join(sorted(name for name in sys.stdlib_module_names if word in name)) or "None found."


def answer_call(guard, name, arguments, batch):
    verdict = guard.check_call(name, arguments, batch=batch)
    if verdict.should_stop:
        sys.exit(f"Stopped: {verdict.summary}")
    if verdict.blocked:
        return verdict.reason
    result = find_modules(**json.loads(arguments))
    return result + "\n" + guard.record_result(name, arguments, result, batch=batch).reason


def run(model, task):
    client = OpenAI()
    guard = LoopGuard(LoopGuardConfig(max_context_messages=12), bus=lambda event: print(event, file=sys.stderr))
    messages = [{"role": "system", "content": "Answer briefly."}, {"role": "user", "content": task}]
    for turn in range(50):
        messages = guard.compress_context(messages)
        tools = [{"type": "function", "function": TOOL}]
        reply = client.chat.completions.create(model=model, messages=messages, tools=tools).choices[0].message
        if not reply.tool_calls:
            return reply.content
        messages.append(reply)
        for call in reply.tool_calls:
            result = answer_call(guard, call.function.name, call.function.arguments, batch=str(turn))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    sys.exit("No answer after 50 responses.")


if __name__ == "__main__":
    print(run(*sys.argv[1:]) if len(sys.argv) == 3 else sys.exit(__doc__))
