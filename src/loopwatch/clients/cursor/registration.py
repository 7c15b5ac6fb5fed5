"""Where Cursor keeps its hooks. It also runs Claude Code's, but never those for a failed call."""

import json
from pathlib import Path

from loopwatch.clients.registering.commands import TIMEOUT_SECONDS
from loopwatch.clients.registering.registration import Registration

REGISTRATION = Registration(
    name="cursor",
    title="Cursor",
    program="cursor",
    files=lambda project: {"user": Path.home() / ".cursor/hooks.json", "project": project / ".cursor/hooks.json"},
    events=(
        "sessionStart",
        "beforeSubmitPrompt",
        "postToolUse",
        "postToolUseFailure",
        "afterAgentResponse",
        "preCompact",
        "stop",
    ),
    before_tool="preToolUse",
    after_failure="postToolUse",
    handler=lambda command: {"command": command.line, "timeout": TIMEOUT_SECONDS},
    failed_command=lambda command, output, number: {
        "cursor_version": "0",
        "tool_name": "Shell",
        "tool_input": {"command": command},
        "tool_use_id": f"call-{number}",
        "tool_output": json.dumps({"exitCode": 1, "stdout": output}),
    },
    obstacles=lambda files: (),
    grouped=False,
    new_file='{\n  "version": 1\n}\n',
    shell="sh",
)
