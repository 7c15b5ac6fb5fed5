"""Invented sessions in Claude Code's log format, for the scan benchmark and the tests."""

import json
import random
import uuid
from datetime import UTC, datetime
from pathlib import Path

START = datetime(2026, 3, 2, 9, 30, tzinfo=UTC).timestamp()
FAILURE = "Exit code 1\nFAILED tests/test_crates.py::test_weight - AssertionError: expected 42, got 40\n1 failed"

_WORDS = "apple basket branch count crate grade harvest label ladder orchard pallet picker ripe row season tray yield"


class Log:
    """One agent's file, written a row at a time. A subagent shares its parent's clock."""

    def __init__(self, folder, seed=0, *, model="model-a", cwd="/home/dev/orchard", start=START, parent=None, agent=""):
        self.random = random.Random(f"{seed}{agent}")
        self.model, self.cwd, self.agent, self.version = model, cwd, agent, "2.1.358"
        self.session = parent.session if parent else self.new_id()
        self.clock = parent.clock if parent else [start]
        name = f"{self.session}/subagents/agent-{agent}.jsonl" if parent else f"{self.session}.jsonl"
        self.folder, self.path = folder, Path(folder, name)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.file = self.path.open("w", encoding="utf-8")
        self.last_id = None
        self.tokens = 1000  # Of each response.

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.file.close()

    def subagent(self, agent, model=None):
        return Log(self.folder, self.session, model=model or self.model, cwd=self.cwd, parent=self, agent=agent)

    def new_id(self):
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))

    def row(self, kind, seconds=0.0, **fields):
        self.clock[0] += seconds
        row = {"parentUuid": self.last_id, "isSidechain": bool(self.agent), "userType": "external", "cwd": self.cwd}
        row |= {"sessionId": self.session, "version": self.version, "gitBranch": "main", "type": kind}
        self.last_id = self.new_id()
        time = datetime.fromtimestamp(self.clock[0], UTC).isoformat(timespec="milliseconds")
        row |= {"uuid": self.last_id, "timestamp": time.replace("+00:00", "Z")} | fields
        print(json.dumps(row | ({"agentId": self.agent} if self.agent else {})), file=self.file)

    def prompt(self, text="Make the tests pass.", *, after=60, **fields):
        self.row("user", after, message={"role": "user", "content": text}, **fields)

    def response(self, *blocks, seconds=2):
        """A row for each block, each repeating the response's id and usage, as the client writes them."""
        message = {"model": self.model, "id": f"msg_{self.new_id()}", "type": "message", "role": "assistant"}
        usage = {"input_tokens": 10, "cache_read_input_tokens": self.tokens - 60, "output_tokens": 50}
        for index, block in enumerate(blocks):
            self.row("assistant", 0 if index else seconds, message=message | {"content": [block], "usage": usage})

    def say(self, text, channel="text", seconds=2):
        self.response({"type": channel, channel: text}, seconds=seconds)

    def use(self, tool, arguments):
        return {"type": "tool_use", "id": f"toolu_{self.new_id()}", "name": tool, "input": arguments}

    def result(self, use, output, *, error=False, seconds=3):
        block = {"type": "tool_result", "tool_use_id": use["id"], "content": output, "is_error": error}
        details = f"Error: {output}" if error else {"stdout": output, "stderr": "", "interrupted": False}
        self.row("user", seconds, message={"role": "user", "content": [block]}, toolUseResult=details)

    def call(self, tool, arguments, output, *, error=False, words=(), seconds=3):
        use = self.use(tool, arguments)
        self.response(*words, use)
        self.result(use, output, error=error, seconds=seconds)

    def fail(self, times, command="pytest -q", output=FAILURE, seconds=3):
        for _ in range(times):
            self.call("Bash", {"command": command}, output, error=True, seconds=seconds)

    def work(self, calls):
        """Healthy calls, in about the mix and at about the sizes of real sessions."""
        for _ in range(calls):
            name, roll = self._name(), self.random.random()
            path = f"{self.cwd}/src/{name}.py"
            words = [{"type": "thinking", "thinking": self._prose(70), "signature": "c2ln" * 200}] * (
                roll * 7 % 1 < 0.3
            )
            words += [{"type": "text", "text": self._prose(25)}] * (roll * 11 % 1 < 0.35)
            if roll < 0.3:
                listing = "\n".join(f"{n:6}\t{line}" for n, line in enumerate(self._code(100).splitlines(), 1))
                self.call("Read", {"file_path": path}, listing, words=words)
            elif roll < 0.5:
                edit = {"file_path": path, "old_string": self._code(6), "new_string": self._code(9)}
                self.call("Edit", edit, f"The file {path} has been updated.", words=words)
            elif roll < 0.75:
                self.call("Bash", {"command": f"grep -rn {name} src | head -30"}, self._code(20), words=words)
            else:
                failed = roll > 0.94
                ending = f"FAILED test_{name} - KeyError: '{self._name()}'" if failed else "12 passed in 0.52s"
                output = "Exit code 1\n" * failed + f"{self._code(12)}\n{ending}"
                self.call("Bash", {"command": f"pytest -q tests/test_{name}.py"}, output, error=failed, words=words)

    def _name(self):
        return "_".join(self.random.choices(_WORDS.split(), k=3))

    def _prose(self, words):
        return " ".join(self.random.choices(_WORDS.split(), k=words)).capitalize() + "."

    def _code(self, lines):
        words = self.random.choices(_WORDS.split(), k=4 * lines)
        return "\n".join("    {}_{} = {}(self.{})".format(*words[at : at + 4]) for at in range(0, len(words), 4))


def fill(folder, megabytes, *, session_megabytes=1.0, seed=0):
    """Sessions up to a total size. Every tenth turn has a loop. Returns the number of loops."""
    turns = 0
    for number in range(round(megabytes / session_megabytes)):
        with Log(folder, f"{seed} {number}", model=f"model-{'abc'[number % 3]}") as log:
            while log.file.tell() < session_megabytes * 1e6:
                turns += 1
                log.prompt()
                log.work(20)
                log.fail(0 if turns % 10 else 5)
    return turns // 10
