"""Records what a release stores and offers, by running it as a throwaway user.

Install the release from a checkout into an environment of its own. Then, with an empty /home that only this sees:

    unshare -rm sh -c 'mount -t tmpfs none /home && python -m tests.release.record NAME CHECKOUT PYTHON'

A release is recorded once. Its folder here is never edited.
"""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

from tests.release import usage
from tests.release.interface import key_paths
from tests.sandbox import FIXTURES

HERE = Path(__file__).parent
HOME = Path(usage.HOME)
SCOPES = {
    "claude-code": ("user", "project", "local"),
    "codex": ("user", "project"),
    "gemini": ("user", "project"),
    "copilot": ("user", "project", "local"),
}
_OTHER_VALUES = {"contract": "contract.json", "notify_command": "true", "similar_calls.similarity_threshold": 0.9}


class Recorder:
    def __init__(self, folder, python):
        self.folder, self.python = folder, python

    def run(self, *arguments, cwd=HOME, stdin="", env=None):
        Path(cwd, ".git").mkdir(parents=True, exist_ok=True)
        environment = {"HOME": str(HOME), "PATH": "/nonexistent", "LANG": "C.UTF-8"} | (env or {})
        command = [self.python, "-P", "-m", "loopwatch", *map(str, arguments)]
        return subprocess.run(
            command, input=stdin, cwd=cwd, env=environment, stdout=subprocess.PIPE, text=True, check=True
        ).stdout

    def hook(self, payload, env=None):
        return self.run("hook", stdin=json.dumps(payload), cwd=payload["cwd"], env=env)

    def save(self, name, value):
        (self.folder / name).write_text(json.dumps(value, indent=1) + "\n", encoding="utf-8")

    def state(self):
        """A history with warnings and a stop, and a store with a mute and a spent budget."""
        for _ in range(3):
            self.hook(usage.failure("claude-code", "warned", usage.MUTED_PROJECT))
        self.run("mute", "9999d", cwd=usage.MUTED_PROJECT)
        bound = Path(usage.BOUND_PROJECT)
        bound.mkdir()
        (bound / "loop.json").write_text('{"contract_version": 1, "name": "two", "budgets": {"tool_calls": 2}}')
        (bound / ".loopwatch.toml").write_text('contract = "loop.json"\n')
        self.hook(usage.event("UserPromptSubmit", "spent", bound, prompt="Go."), usage.RUN)
        for number in range(3):
            answer = self.hook(usage.attempt("spent", bound, f"step-{number}"), usage.RUN)
        assert '"deny"' in answer
        self.hook(usage.event("Stop", "spent", bound), usage.RUN)
        shutil.copytree(HOME / usage.STATE, self.folder / "state")
        self.save("recorded.json", {"time": time.time()})

    def settings(self):
        """Every key, with a value that is not its default."""
        values = {}
        for key, setting in json.loads(self.run("config", "--json"))["settings"].items():
            default = setting["value"]
            if key in _OTHER_VALUES or key.rpartition(".")[2] == "mode":
                values[key] = _OTHER_VALUES.get(key, "deny")
            elif isinstance(default, bool):
                values[key] = not default
            else:
                values[key] = ["docs*"] if isinstance(default, list) else default + 1
        lines, table = ["version = 1"], ""
        for key, value in values.items():
            own_table, _, name = key.rpartition(".")
            if own_table != table:
                table = own_table
                lines.append(f"\n[{table}]")
            lines.append(f"{name} = {json.dumps(value)}")
        (self.folder / "config.toml").write_text("\n".join(lines) + "\n")
        shutil.copy(self.folder / "config.toml", HOME / "config.toml")
        shown = json.loads(self.run("config", "--json", env={"LOOPWATCH_HOME": str(HOME)}))
        assert {key: setting["value"] for key, setting in shown["settings"].items()} == values

    def contracts(self):
        for pattern in ("fix-until-green", "ci-repair", "scheduled-worker"):
            self.run("contract", "init", self.folder / f"contract-{pattern}.json", "--pattern", pattern)

    def trace(self):
        """A real session that ends in a loop, so that reports on it have every key."""
        run = json.loads(self.run("export", FIXTURES / "logs/gemini.jsonl"))
        failure = {"type": "call", "tool": "Bash", "input": {"command": "make"}, "error": True}
        run["steps"] += [{"type": "turn"}, *[failure | {"output": "Exit code 2\nerror: no rule for cart.o"}] * 4]
        (HOME / "run.jsonl").write_text(json.dumps(run))
        self.run("export", HOME / "run.jsonl", "-o", self.folder / "trace.jsonl")

    def registrations(self):
        """Each client's file in each scope, with and without the before-tool event."""
        files = {}
        for client, scopes in SCOPES.items():
            for scope in scopes:
                for mode in ("warn", "deny") if client == "claude-code" else ("warn",):
                    where = ("--client", client, "--scope", scope, "--json")
                    done = self.run("install", *where, cwd=HOME / "project", env={"LOOPWATCH_MODE": mode})
                    path = Path(json.loads(done)["clients"][0]["file"])
                    text = path.read_text().replace(self.python, "/PYTHON")
                    files[f"{client} {scope} {mode}"] = {"path": str(path), "content": json.loads(text)}
                    self.run("uninstall", *where, cwd=HOME / "project")
        self.save("registrations.json", files)

    def interface(self):
        described = json.loads(subprocess.check_output([self.python, "-P", HERE / "interface.py"], env={"HOME": HOME}))
        project = HOME / "project"
        shutil.copy(self.folder / "trace.jsonl", project)
        shutil.copy(self.folder / "contract-scheduled-worker.json", project / "contract.json")
        shutil.copy(FIXTURES / "logs/claude_compacted.jsonl", project / "log.jsonl")
        described["json"] = {
            command: sorted(key_paths(json.loads(self.run(*command.split(), "--json", cwd=project))))
            for command in usage.JSON_COMMANDS
        }
        self.save("interface.json", described)


def main(name, checkout, python):
    folder = HERE / name
    folder.mkdir()
    HOME.mkdir()
    recorder = Recorder(folder, python)
    recorder.state()
    recorder.settings()
    recorder.contracts()
    recorder.trace()
    recorder.registrations()
    recorder.interface()
    shutil.copytree(Path(checkout, "hooks"), folder / "hooks", ignore=shutil.ignore_patterns("__pycache__"))


if __name__ == "__main__":
    main(*sys.argv[1:])
