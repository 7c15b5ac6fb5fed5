"""Qwen Code's chats: one file for a session, and one for each of its subagents."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from loopwatch.clients.qwen import tools
from loopwatch.clients.qwen.folders import home_folder
from loopwatch.clients.qwen.usage import tokens_of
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
from loopwatch.core.events import Call, Compact, Notification, Turn


class Reader(LogReader):
    pattern = "*/chats/**/*.jsonl"

    def __init__(self, facts: Facts, agent_id: str | None) -> None:
        super().__init__(facts, agent_id)
        self.response = ""  # The id of the latest one.

    @staticmethod
    def folder(environ: Mapping[str, str]) -> Path:
        return home_folder(environ) / "projects"

    @staticmethod
    def other_folders(environ: Mapping[str, str]) -> list[Path]:
        moved = environ.get("QWEN_RUNTIME_DIR")
        return [Path(moved).expanduser() / "projects"] if moved else []

    @staticmethod
    def recognise(row: Row, path: Path) -> Head | None:
        if "sessionId" not in row or not isinstance(row.get("message"), dict) or "parts" not in row["message"]:
            return None
        head = Head(str(row["sessionId"]), None, str(row.get("cwd", "")), moment(row.get("timestamp")))
        return head._replace(session_id=str(row["agentId"]), parent_id=head.session_id) if row.get("agentId") else head

    @staticmethod
    def near(path: Path, head: Head) -> Iterable[tuple[Path, str]]:
        if not head.session_id.replace("-", "").isalnum():
            return ()
        return [(path.absolute().parent.parent / "subagents" / head.session_id, "*.jsonl")]

    def take(self, row: Row) -> Iterator[Record]:
        kind, at = row.get("type"), moment(row.get("timestamp"))
        if kind not in ("user", "assistant", "tool_result", "system"):
            raise UnknownRowError(kind)
        if not self.facts.is_new(f"{row['uuid']} {at}"):
            return
        self.facts.version = row.get("version") or self.facts.version
        if kind == "assistant":
            yield from self._response(row, at)
        elif kind == "tool_result":
            yield from self._results(row, at)
        elif row.get("subtype") == "notification":
            yield Notification(self.agent_id, at)
        elif kind == "user" and row.get("provenance", "real_user") == "real_user":
            yield Turn(self.agent_id, at)
        elif row.get("subtype") == "chat_compression":
            yield Compact(self.agent_id, at)

    def _response(self, row: Row, at: float | None) -> Iterator[Record]:
        if tools.starts_response(row):
            self.response = row["uuid"]
            billed = tokens_of(row)
            # A subagent's rows name no model. It has its parent's, unless it was defined with one.
            yield Usage(row.get("model") or self.facts.model, sum(billed), self.agent_id, at, billed)
        for words in tools.words_of(row):
            yield words._replace(agent_id=self.agent_id, at=at)
        for part in row["message"]["parts"]:
            if asked := part.get("functionCall"):
                call = tools.started(asked["name"], arguments(asked.get("args")))
                call = call._replace(agent_id=self.agent_id, batch=self.response, cwd=row.get("cwd", ""), at=at)
                yield from self.ask(call._replace(call_id=asked["id"]))

    def _results(self, row: Row, at: float | None) -> Iterator[Call]:
        outcome = row.get("toolCallResult") or {}
        refused = outcome.get("status") == "cancelled" or outcome.get("errorType") == "execution_denied"
        for part in row["message"]["parts"]:
            if call := self.waiting.pop(part.get("functionResponse", {}).get("id"), None):
                response = part["functionResponse"].get("response") or {}
                output = tools.content_text(response.get("error") or response.get("output", response))
                failed = outcome.get("status") == "error" or "error" in response
                yield tools.finished(answered(call, output, failed, at)._replace(refused=refused))
