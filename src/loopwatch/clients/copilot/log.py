"""Copilot CLI's event logs: `{"type", "data"}` rows, with subagents' rows among them."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from loopwatch.clients.copilot import tools
from loopwatch.clients.copilot.usage import tokens_of
from loopwatch.clients.payloads import text_of
from loopwatch.clients.records import (
    Facts,
    Head,
    LogReader,
    Record,
    Row,
    UnknownRowError,
    Usage,
    answered,
    arguments,
    moment,
)
from loopwatch.core.events import Compact, Text, Turn

_FAMILIES = ("abort", "assistant", "hook", "permission", "session", "skill", "subagent", "system", "tool", "user")
_WANTED = (
    "assistant.message",
    "assistant.reasoning",
    "session.compaction_complete",
    "session.usage_record",
    "tool.execution_complete",
    "tool.execution_start",
    "user.message",
)


class Reader(LogReader):
    def __init__(self, facts: Facts, agent_id: str | None) -> None:
        super().__init__(facts, agent_id)
        self.has_usage_rows = False  # Earlier versions give only each message's output tokens.

    @staticmethod
    def folder(environ: Mapping[str, str]) -> Path:
        return Path(environ.get("COPILOT_HOME") or Path.home() / ".copilot") / "session-state"

    @staticmethod
    def recognise(row: Row, path: Path) -> Head | None:
        data = row.get("data")
        if row.get("type") not in ("session.start", *_WANTED) or not isinstance(data, dict):
            return None
        cwd = data["context"].get("cwd", "") if isinstance(data.get("context"), dict) else ""
        return Head(str(data.get("sessionId") or path.stem), None, str(cwd), moment(row.get("timestamp")))

    def take(self, row: Row) -> Iterator[Record]:
        kind, data = row.get("type"), row.get("data") or {}
        if kind not in _WANTED:
            if str(kind).partition(".")[0] not in _FAMILIES:
                raise UnknownRowError(kind)
            self.facts.version = data.get("copilotVersion") or self.facts.version
            self.facts.model = self.facts.model or data.get("selectedModel") or data.get("newModel") or ""
            return
        agent, at = row.get("agentId") or data.get("parentToolCallId"), moment(row.get("timestamp"))
        if "id" in row and not self.facts.is_new(f"{row['id']} {at}"):
            return
        if kind == "assistant.message":
            yield from self._response(data, agent, at)
        elif kind == "tool.execution_start" and data["toolCallId"] not in self.waiting:
            yield from self._ask(data, data["toolName"], None, agent, at)
        elif kind == "tool.execution_complete" and (call := self.waiting.pop(data["toolCallId"], None)):
            error = data.get("error") or {}
            output = text_of(error.get("message") or (data.get("result") or {}).get("content"))
            call = tools.finished(answered(call, output, not data.get("success", True), at))
            yield call._replace(refused=True) if error.get("code") in ("denied", "rejected") else call
        elif kind == "session.usage_record":
            self.has_usage_rows, usage = True, data["usage"]
            billed = tokens_of(usage)
            yield Usage(usage.get("model") or "", sum(billed), agent, at, billed)
        elif kind == "user.message" and not text_of(data.get("content")).startswith("<system_notification>"):
            yield Turn(agent, at)
        elif kind == "assistant.reasoning" and data.get("content"):
            yield Text(data["content"], "thinking", agent, at)
        elif kind == "session.compaction_complete":
            yield Compact(agent, at)

    def _response(self, data: Row, agent: str | None, at: float | None) -> Iterator[Record]:
        if not self.has_usage_rows:
            yield Usage(data.get("model") or "", data.get("outputTokens") or 0, agent, at)
        for key, channel in (("reasoningText", "thinking"), ("content", "text")):
            if data.get(key):
                yield Text(data[key], channel, agent, at)
        for request in data.get("toolRequests") or ():
            yield from self._ask(request, request["name"], data.get("messageId"), agent, at)

    def _ask(self, asked: Row, name: str, batch: str | None, agent: str | None, at: float | None) -> Iterator[Record]:
        given = asked.get("arguments")
        call = tools.started(name, given if isinstance(given, str) else arguments(given))
        return self.ask(
            call._replace(agent_id=agent, call_id=asked["toolCallId"], batch=batch, cwd=self.facts.cwd, at=at)
        )
