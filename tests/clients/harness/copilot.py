"""GitHub Copilot CLI, and the Chat Completions API."""

import json
import uuid

from tests.clients.harness.api import COMPACTION, MAIN, SIDE, Request, event_stream, strings
from tests.clients.harness.client import NODE_MODULES, PROMPT, Client
from tests.clients.harness.namespace import URL
from tests.clients.harness.steps import Edit, Read, Shell, Subagent, Think, Tool, Write


class Copilot(Client):
    name = "copilot"
    program = "@github/copilot-linux-{arch}/copilot"
    settings_file = ".copilot/hooks/theirs.json"
    model = "scripted"

    def environment(self):
        return {
            "COPILOT_ALLOW_ALL": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_MODEL": self.model,
            "COPILOT_OFFLINE": "true",
            # It unpacks 235 MB of itself into each new home otherwise.
            "COPILOT_PKG_CACHE_HOME": str(NODE_MODULES / ".cache" / "copilot"),
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_PROVIDER_BASE_URL": f"{URL}/v1",
        }

    def settings_with_hook(self, command):
        return json.dumps({"version": 1, "hooks": {"SessionStart": [{"type": "command", "bash": command}]}})

    def interactive_command(self):
        return ["copilot", "--interactive", PROMPT]

    def run(self, script, *, prompt=PROMPT, args=(), resume=None, **options):
        arguments = [*args, *([f"--resume={resume}"] if resume else []), "--prompt", prompt]
        run = self.execute(["copilot", *arguments], script, **options)
        assert run.requests, run.stderr
        run.session_id = run.stderr.rpartition("--resume=")[2].strip()
        run.toasts = [line.removeprefix("● ") for line in run.stdout.splitlines() if "loopwatch" in line]
        return run

    def parse(self, path, body):
        messages = body["messages"]
        said = "\n".join(strings([message for message in messages if message["role"] == "user"]))
        agent = MAIN if body.get("tools") else SIDE
        if "respond only with the summary" in "".join(strings(messages[-1])):
            agent = COMPACTION
        return Request(path, body, body["model"], messages, said, agent)

    def render(self, request, blocks, usage):
        calls = [self._call(block) for block in blocks if not isinstance(block, str | Think)]
        message = {"role": "assistant", "content": "\n".join(block for block in blocks if isinstance(block, str))}
        message["reasoning_content"] = "\n".join(block.text for block in blocks if isinstance(block, Think))
        message["tool_calls"] = [call | {"index": index} for index, call in enumerate(calls)]
        choice = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
        tokens = {"prompt_tokens": usage.input_tokens, "completion_tokens": usage.output_tokens}
        tokens["total_tokens"] = sum(tokens.values())
        response = {"id": uuid.uuid4().hex, "created": 0, "model": request.model, "usage": tokens}
        if not request.body.get("stream"):
            return "application/json", json.dumps(response | {"choices": [choice | {"message": message}]})
        content_type, text = event_stream([response | {"choices": [choice | {"delta": message}]}])
        return content_type, text + "data: [DONE]\n\n"

    def _call(self, block):
        match block:
            case Shell(command):
                block = Tool("bash", {"command": command, "description": "Run it"})
            case Read(path):
                block = Tool("view", {"path": self.path(path)})
            case Edit(path, old, new):
                block = Tool("edit", {"path": self.path(path), "old_str": old, "new_str": new})
            case Write(path, content):
                block = Tool("create", {"path": self.path(path), "file_text": content})
            case Subagent(name=name, task=task, background=background):
                labels = {"name": name, "description": name, "agent_type": "general-purpose"}
                block = Tool("task", labels | {"prompt": task, "mode": "background" if background else "sync"})
        call = {"id": f"call_{uuid.uuid4().hex[:12]}"}
        if isinstance(block.input, str):
            return call | {"type": "custom", "custom": {"name": block.name, "input": block.input}}
        return call | {"type": "function", "function": {"name": block.name, "arguments": json.dumps(block.input)}}
