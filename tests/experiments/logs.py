"""Small Claude Code logs, written row by row."""

import json


class Log:
    def __init__(self, cwd):
        self.cwd, self.rows = str(cwd), []

    def add(self, kind, **fields):
        number = len(self.rows)
        place = {"uuid": f"row-{number}", "parentUuid": f"row-{number - 1}" if number else None}
        time = f"2026-01-01T10:{number // 60:02}:{number % 60:02}Z"
        self.rows.append({"type": kind, **place, "sessionId": "old", "cwd": self.cwd, "timestamp": time, **fields})
        return self

    def prompt(self, text):
        return self.add("user", message={"role": "user", "content": text})

    def respond(self, *blocks):
        message = {"id": f"msg-{len(self.rows)}", "role": "assistant", "model": "first-model"}
        for block in blocks:
            self.add("assistant", message=message | {"content": [block]})
        return self

    def run(self, *commands, thinking=None):
        """One response. A command that begins with `make` fails."""
        calls = {f"call-{len(self.rows)}-{index}": command for index, command in enumerate(commands)}
        thoughts = [{"type": "thinking", "thinking": thinking, "signature": "c2ln"}] if thinking else []
        uses = [{"type": "tool_use", "id": id, "name": "Bash", "input": {"command": c}} for id, c in calls.items()]
        self.respond(*thoughts, *uses)
        for id, command in calls.items():
            failed = command.startswith("make")
            result = {"type": "tool_result", "tool_use_id": id, "is_error": failed}
            result["content"] = f"Exit code 2\n{command}: no rule" if failed else f"output of {command}"
            self.add("user", message={"role": "user", "content": [result]})
        return self

    def loop(self, command="make", times=3):
        for _ in range(times):
            self.run(command)
        return self

    def save(self, path):
        path.write_text("".join(json.dumps(row) + "\n" for row in self.rows), encoding="utf-8")
        return path
