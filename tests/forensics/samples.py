"""Small logs and traces, and short ways to read them."""

import json
from datetime import UTC, datetime

from benchmarks.invented_logs import FAILURE, START
from loopwatch.core.events import Call
from loopwatch.forensics.analysis.session import analyse
from loopwatch.forensics.reading.sessions import open_log
from tests.sandbox import FIXTURES

LOGS = FIXTURES / "logs"
PHRASE = "Let me write the test file now. "
SECRET = "ghp_" + "a1B2c3D4" * 5
FAILING = {
    "type": "call",
    "agent_id": None,
    "tool": "Bash",
    "input": {"command": "pytest"},
    "output": FAILURE,
    "error": True,
}
TURN = {"type": "turn", "agent_id": None}


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def read_rows(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def calls_in(path):
    return [event for event in open_log(path).events() if isinstance(event, Call)]


def report_on(path):
    return analyse(open_log(path), {})


def pi_go(path, *rows, model="model-a", times=None):
    """Rows are (type, content), or a dict. They come half a second apart, unless `times` gives each one's second."""
    opening = [{"type": "session_start", "session": path.stem, "model": model}, {"type": "user", "content": "Fix it."}]
    body = [row if isinstance(row, dict) else {"type": row[0], "agent": "pi", "content": row[1]} for row in rows]
    seconds = [-2, -1, *(times or (index / 2 for index in range(len(body))))]
    stamps = (datetime.fromtimestamp(START + second, UTC).strftime("%Y-%m-%dT%H:%M:%S.%f000Z") for second in seconds)
    return write_rows(path, [{"time": stamp} | row for stamp, row in zip(stamps, opening + body, strict=True)])


def pi_go_call(tool, arguments, response):
    return (
        {"type": "tool_call", "agent": "pi", "tool": tool, "args": arguments},
        {"type": "tool_result", "agent": "pi", "tool": tool, "content": json.dumps(response)},
    )
