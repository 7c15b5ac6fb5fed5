"""pi-go's logs: `{"time", "type", "content"}` rows, with no call ids, error flags or token counts."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from loopwatch.clients.records import (
    Abort,
    Echo,
    Facts,
    Head,
    LogReader,
    Record,
    Row,
    UnknownRowError,
    answered,
    arguments,
    moment,
)
from loopwatch.core.events import Call, Text, Turn

_CHANNELS = {"thinking": "thinking", "llm_text": "text"}
_TYPES = {*_CHANNELS, *"session_start user info error tool_call tool_result http_request http_response".split()}  # noqa: SIM905
_TOOLS = {"bash": "Bash", "read": "Read", "edit": "Edit", "write": "Write", "agent": "Agent", "subagent": "Agent"}


class Reader(LogReader):
    pattern = "*/session-*.log"

    def __init__(self, facts: Facts, agent_id: str | None) -> None:
        super().__init__(facts, agent_id)
        self.main_agent: str | None = None  # The first one to speak.
        self.asked = 0
        self.batch = 0
        self.previous: Row = {}

    @staticmethod
    def folder(environ: Mapping[str, str]) -> Path:
        return Path.home() / ".pi-go" / "log"

    @staticmethod
    def recognise(row: Row, path: Path) -> Head | None:
        if "time" in row and str(row.get("type")) in _TYPES - {"info", "error"}:
            return Head(str(row.get("session") or path.stem), at=moment(row["time"]))
        return None

    def take(self, row: Row) -> Iterator[Record]:
        kind, content, at = row.get("type"), row.get("content", ""), moment(row.get("time"))
        if kind not in _TYPES:
            raise UnknownRowError(kind)
        self.main_agent = self.main_agent or row.get("agent")
        agent = None if row.get("agent") == self.main_agent else row.get("agent")
        previous, self.previous = self.previous, row
        if kind in _CHANNELS:
            yield Text(content, _CHANNELS[kind], agent, at)
        elif kind == "tool_call" and row == previous:  # Equal to the nanosecond.
            yield Echo(f"{row['tool']} call", agent, at)
        elif kind == "tool_call":
            self.asked += 1
            if previous.get("type") != "tool_call":
                self.batch += 1
            tool, given = _tool(row), arguments(row.get("args"))
            yield from self.ask(Call(tool, given, "", None, agent, str(self.asked), str(self.batch), at=at))
        elif kind == "tool_result":
            yield from self._result(_tool(row), content, agent, at)
        elif kind == "user":
            yield from self.finish()
            yield Turn(None, at)
        elif kind == "session_start":
            self.facts.model = self.facts.model or row.get("model", "")
        elif kind == "error" and "loop aborted" in content:
            yield from self.finish()
            yield Abort(content, None, at)

    def _result(self, tool: str, content: str, agent: str | None, at: float | None) -> Iterator[Record]:
        for key, call in self.waiting.items():
            if (call.tool, call.agent_id) == (tool, agent):
                del self.waiting[key]
                yield answered(call, *_outcome(content), at)
                return


def _tool(row: Row) -> str:
    name: str = row["tool"]
    return _TOOLS.get(name, name)


def _outcome(content: str) -> tuple[str, bool | None]:
    try:
        response = json.loads(content)
    except ValueError:
        return content, False
    if not isinstance(response, dict):
        return content, False
    if "error" in response:
        return str(response["error"]), True
    if "stdout" in response or "exit_code" in response:
        output = "\n".join(str(response[name]) for name in ("stdout", "stderr") if response.get(name))
        if response.get("running"):  # A background job, whose exit code of -1 only holds the place.
            return output, None
        code = response.get("exit_code")
        return (f"Exit code {code}\n{output}", True) if code else (output, False)
    # Text is compared line by line, so it must not stay in JSON's one-line form.
    return "\n".join(f"{name}: {value}" for name, value in response.items()), False
