"""pi's sessions: a header, then a tree of entries. They are read in the order written, so every branch counts."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from loopwatch.clients.pi import tools
from loopwatch.clients.pi.folders import agent_folder
from loopwatch.clients.pi.usage import tokens_of
from loopwatch.clients.records import Head, LogReader, Record, Row, UnknownRowError, Usage, answered, arguments, moment
from loopwatch.core.events import Compact, Turn

_BOOKKEEPING = (
    "branch_summary",
    "context_edit",
    "custom",
    "custom_message",
    "label",
    "model_change",
    "session",
    "session_info",
    "thinking_level_change",
    "usage",
)


class Reader(LogReader):
    @staticmethod
    def folder(environ: Mapping[str, str]) -> Path:
        return agent_folder(environ) / "sessions"

    @staticmethod
    def other_folders(environ: Mapping[str, str]) -> list[Path]:
        moved = environ.get("PI_CODING_AGENT_SESSION_DIR")
        return [Path(moved).expanduser()] if moved else []

    @staticmethod
    def recognise(row: Row, path: Path) -> Head | None:
        if row.get("type") == "session" and "id" in row and "cwd" in row:
            return Head(str(row["id"]), None, str(row["cwd"]), moment(row.get("timestamp")))
        return None

    def take(self, row: Row) -> Iterator[Record]:
        kind, at = row.get("type"), moment(row.get("timestamp"))
        if kind not in ("message", "compaction", *_BOOKKEEPING):
            raise UnknownRowError(kind)
        if not self.facts.is_new(f"{row.get('id')} {at} {row.get('message', {}).get('toolCallId')}"):
            return
        if "usage" in row:  # Of a summary, or of keeping the cache warm.
            yield _usage(row.get("model") or self.facts.model, row, at)
        if kind == "compaction":
            yield Compact(None, at)
        elif kind == "message":
            yield from self._message(row["message"], str(row.get("id") or at), at)

    def _message(self, message: Row, entry_id: str, at: float | None) -> Iterator[Record]:
        if message["role"] == "user":
            yield from self.finish()
            yield Turn(None, at)
        elif message["role"] == "assistant":
            yield from self.finish()
            yield from self._response(message, entry_id, at)
        elif message["role"] == "toolResult" and (call := self.waiting.pop(message["toolCallId"], None)):
            call = tools.finished(answered(call, tools.output_of(message), message.get("isError") is True, at))
            # Some local servers number the calls of each response from zero.
            yield call._replace(call_id=f"{call.batch} {call.call_id}")

    def _response(self, message: Row, entry_id: str, at: float | None) -> Iterator[Record]:
        yield _usage(message.get("model") or "", message, at)
        for words in tools.words_of(message):
            yield words._replace(at=at)
        for block in tools.blocks_of(message):
            if block.get("type") == "toolCall":
                call = tools.started(block["name"], arguments(block.get("arguments")))
                yield from self.ask(call._replace(call_id=block["id"], batch=entry_id, cwd=self.facts.cwd, at=at))


def _usage(model: str, holder: Row, at: float | None) -> Usage:
    billed = tokens_of(holder)
    return Usage(model, sum(billed), None, at, billed)
