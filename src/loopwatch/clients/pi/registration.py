"""Where pi looks for extensions, and what can keep it from loading ours."""

import os
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from loopwatch.clients.pi.folders import agent_folder
from loopwatch.clients.registering.bridge_file import bridge_handler
from loopwatch.clients.registering.hooks_file import HooksFile, RefusedError
from loopwatch.clients.registering.registration import HealthCheck, Registration

_FILE = "extensions/loopwatch.js"


def _obstacles(files: list[HooksFile]) -> Iterator[HealthCheck]:
    for file in files:
        with suppress(RefusedError):
            settings = HooksFile.read(file.path.parent.parent / "settings.json")
            if file.ours() and _is_excluded(file.path, settings.setting("extensions")):
                yield HealthCheck("fault", f"{settings.path} turns our extension off.", "Turn it on in: pi config")


def _is_excluded(path: Path, rules: object) -> bool:
    """`-path` always excludes an extension, and `!glob` does unless there is a `+path`."""
    names = (_FILE, f"./{_FILE}", path.name, path.as_posix())
    listed = [rule for rule in rules if isinstance(rule, str)] if isinstance(rules, list) else []
    signs = {rule[:1] for rule in listed if any(fnmatch(name, rule[1:]) for name in names)}
    return "-" in signs or ("!" in signs and "+" not in signs)


REGISTRATION = Registration(
    name="pi",
    title="pi",
    program="pi",
    files=lambda project: {"user": agent_folder(os.environ) / _FILE, "project": project / ".pi" / _FILE},
    events=("user_message", "tool_result", "session_compact", "agent_before_settle"),
    before_tool="tool_call",
    after_failure="tool_result",
    handler=bridge_handler,
    failed_command=lambda command, output, number: {
        "response": {
            "timestamp": number,
            "content": [{"type": "toolCall", "id": "call", "name": "bash", "arguments": {"command": command}}],
        },
        "result": {
            "toolCallId": "call",
            "toolName": "bash",
            "content": [{"type": "text", "text": f"{output}\n\nCommand exited with code 1"}],
            "isError": True,
        },
    },
    obstacles=_obstacles,
    grouped=False,
    reads_bom=True,
    bridge=Path(__file__).with_name("bridge.js"),
    project_trust="pi loads a project's extensions only once you trust it. A headless run needs --approve.",
)
