"""Where Gemini CLI keeps its hooks, and what can keep it from running ours."""

from collections.abc import Iterator
from pathlib import Path

from loopwatch.clients.registering.commands import TIMEOUT_SECONDS
from loopwatch.clients.registering.hooks_file import HooksFile
from loopwatch.clients.registering.registration import HealthCheck, Registration, folder_from, last_to_set

_NAME = "loopwatch"


def _files(project: Path) -> dict[str, Path]:
    home = folder_from("GEMINI_CLI_HOME", Path.home())
    return {"user": home / ".gemini" / "settings.json", "project": project / ".gemini" / "settings.json"}


def _obstacles(files: list[HooksFile]) -> Iterator[HealthCheck]:
    if file := last_to_set(files, "hooksConfig", "enabled", to=False):
        yield HealthCheck("fault", f"{file.path} turns all hooks off.", 'Remove "enabled" from its "hooksConfig".')
    for file in files:
        disabled = file.setting("hooksConfig", "disabled")
        if isinstance(disabled, list) and _NAME in disabled:
            yield HealthCheck("fault", f"{file.path} turns our hooks off.", f"In Gemini, run: /hooks enable {_NAME}")


REGISTRATION = Registration(
    name="gemini",
    title="Gemini CLI",
    program="gemini",
    files=_files,
    # Subagents carry no id, and only BeforeTool shows where one starts.
    events=("SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent"),
    before_tool="BeforeTool",
    after_failure="AfterTool",
    tool_events=("BeforeTool", "AfterTool"),
    narrow_matchers={"BeforeTool": "^invoke_agent$"},
    handler=lambda command: {
        "name": _NAME,
        "type": "command",
        "command": command.line,
        "timeout": TIMEOUT_SECONDS * 1000,
    },
    failed_command=lambda command, output, number: {
        "timestamp": f"2000-01-01T00:00:{number:02}.000Z",
        "tool_name": "run_shell_command",
        "tool_input": {"command": command},
        "tool_response": {"llmContent": f"Output: {output}\nExit Code: 1\nProcess Group PGID: {number}"},
    },
    obstacles=_obstacles,
    comments=True,
)
