"""Qwen Code's chats: rows like Claude Code's, holding messages and tools like Gemini's."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from loopwatch.clients.gemini import tools
from loopwatch.clients.gemini.log import response_text
from loopwatch.clients.records import Head, LogReader, Record, Row, UnknownRowError, Usage, answered, arguments, moment
from loopwatch.clients.shell_result import exited
from loopwatch.core.events import Call, Compact, Text, Turn

_GEMINI_NAMES = {"edit": "replace", "agent": "invoke_agent", "task": "invoke_agent"}


class Reader(LogReader):
    pattern = "*/chats/*.jsonl"

    @staticmethod
    def folder(environ: Mapping[str, str]) -> Path:
        return Path.home() / ".qwen" / "projects"

    @staticmethod
    def recognise(row: Row, path: Path) -> Head | None:
        if "sessionId" in row and isinstance(row.get("message"), dict) and "parts" in row["message"]:
            return Head(str(row["sessionId"]), None, str(row.get("cwd", "")), moment(row.get("timestamp")))
        return None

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
        elif kind == "user" and row.get("provenance", "real_user") == "real_user":
            yield Turn(None, at)
        elif row.get("subtype") == "chat_compression":
            yield Compact(None, at)

    def _response(self, row: Row, at: float | None) -> Iterator[Record]:
        yield Usage(row.get("model") or "", (row.get("usageMetadata") or {}).get("totalTokenCount") or 0, None, at)
        for part in row["message"]["parts"]:
            if asked := part.get("functionCall"):
                call = tools.started(_GEMINI_NAMES.get(asked["name"], asked["name"]), arguments(asked.get("args")))
                yield from self.ask(
                    call._replace(call_id=asked["id"], batch=row["uuid"], cwd=row.get("cwd", ""), at=at)
                )
            elif part.get("text"):
                yield Text(part["text"], "thinking" if part.get("thought") else "text", None, at)

    def _results(self, row: Row, at: float | None) -> Iterator[Call]:
        outcome = row.get("toolCallResult") or {}
        refused = outcome.get("status") == "cancelled" or outcome.get("errorType") == "execution_denied"
        for part in row["message"]["parts"]:
            if call := self.waiting.pop(part.get("functionResponse", {}).get("id"), None):
                call = answered(call, response_text(part), outcome.get("status") == "error", at)
                match outcome.get("resultDisplay"):
                    case {"type": "shell_result", "output": str(output), "exitCode": int(code)}:
                        yield exited(call, output, code)
                    case _:
                        yield call._replace(refused=True) if refused else tools.finished(call)
