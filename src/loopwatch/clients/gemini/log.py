"""Gemini CLI's chats: a header, then messages. A message is written again whenever it changes."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from loopwatch.clients.gemini import tools
from loopwatch.clients.gemini.usage import tokens_of
from loopwatch.clients.payloads import text_of
from loopwatch.clients.records import (
    Abort,
    Facts,
    Head,
    LogReader,
    Record,
    Row,
    UnknownRowError,
    Usage,
    arguments,
    moment,
)
from loopwatch.core.events import Call, Text, Turn

_NOTICES = ("info", "warning", "error")
# A patch rewrites what the model will be shown of earlier messages. What happened stays as it was.
_NOT_MESSAGES = ("sessionId", "$set", "$rewindTo", "$patch")
_ENDED = ("success", "error")


class Reader(LogReader):
    pattern = "*/chats/**/*.json*"

    def __init__(self, facts: Facts, agent_id: str | None) -> None:
        super().__init__(facts, agent_id)
        self.latest: list[Record] = []  # Of the newest response, which may yet be written again.
        self.latest_id: str | None = None

    @staticmethod
    def folder(environ: Mapping[str, str]) -> Path:
        return Path(environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini" / "tmp"

    @staticmethod
    def other_folders(environ: Mapping[str, str]) -> list[Path]:
        """Inside the macOS sandbox, the client cannot write to its usual folder."""
        return [Path(environ.get("GEMINI_CLI_HOME") or Path.home()) / ".cache" / ".gemini" / "tmp"]

    @staticmethod
    def recognise(row: Row, path: Path) -> Head | None:
        if "projectHash" not in row or "sessionId" not in row:
            return None
        parent, cwd = path.parent.name if row.get("kind") == "subagent" else None, ""
        with suppress(OSError, IndexError):  # The log itself holds only a hash of the folder.
            marker = path.absolute().parents[2 if parent else 1] / ".project_root"
            cwd = marker.read_text(encoding="utf-8-sig", errors="replace").strip()
        return Head(str(row["sessionId"]), parent, cwd, moment(row.get("startTime")))

    @staticmethod
    def near(path: Path, head: Head) -> Iterable[tuple[Path, str]]:
        return [(path.parent / head.session_id, "*.jsonl")] if head.session_id.replace("-", "").isalnum() else ()

    def take(self, row: Row) -> Iterator[Record]:
        kind = row.get("type")
        if kind is None and any(key in row for key in _NOT_MESSAGES):
            for message in row.get("messages") or row.get("$set", {}).get("messages") or ():
                yield from self.take(message)
            return
        if kind not in ("user", "gemini", *_NOTICES):
            raise UnknownRowError(kind)
        at, content = moment(row.get("timestamp")), row.get("content") or ""
        if kind == "gemini":
            if row["id"] != self.latest_id:
                if not self.facts.is_new(f"{row['id']} {at}"):
                    return
                yield from self.finish()
            self.latest_id, self.latest = row["id"], list(self._response(row, at))
        elif kind == "user":
            if _is_prompt(content) and self.facts.is_new(f"{row['id']} {at}"):
                yield from self.finish()
                yield Turn(self.agent_id, at)
        elif "potential loop was detected" in (notice := text_of(content)) and self.facts.is_new(f"{row['id']} {at}"):
            yield from self.finish()
            yield Abort(notice, self.agent_id, at)

    def finish(self) -> Iterator[Record]:
        records, self.latest, self.latest_id = self.latest, [], None
        return iter(records)

    def _response(self, message: Row, at: float | None) -> Iterator[Record]:
        agent = self.agent_id
        used = message.get("tokens") or {}
        tokens = used.get("total") or sum(used.get(kind) or 0 for kind in ("input", "output", "thoughts"))
        yield Usage(message.get("model") or "", tokens, agent, billed=tokens_of(used))
        for thought in message.get("thoughts") or ():
            text = "\n".join(filter(None, [thought.get("subject"), thought.get("description")]))
            yield Text(text + "\n", "thinking", agent, moment(thought.get("timestamp")))
        content = message.get("content") or ""
        if text := content if isinstance(content, str) else "".join(part.get("text", "") for part in content):
            yield Text(text, "text", agent, at)
        for made in message.get("toolCalls") or ():
            ended = moment(made.get("timestamp"))
            call = _call(made)._replace(agent_id=agent, call_id=made.get("id"), batch=message["id"], cwd=self.facts.cwd)
            yield call._replace(at=ended, duration_ms=max(ended - at, 0) * 1000 if ended and at else None)


def _call(made: Row) -> Call:
    call = tools.started(made["name"], arguments(made.get("args")))
    if made.get("status") not in _ENDED:
        return call._replace(error=None, refused=True)
    result = made.get("result") or []
    parts = result if isinstance(result, list) else [result]
    output = "\n".join(map(response_text, parts))
    return tools.finished(call._replace(output=output, error=made["status"] == "error"))


def response_text(part: Row | str) -> str:
    """One part of a tool's result."""
    if isinstance(part, str) or "functionResponse" not in part:
        return text_of(part)
    response = part["functionResponse"].get("response") or {}
    return text_of(response.get("error") or response.get("output", response))


def _is_prompt(content: str | list[Row]) -> bool:
    """Tool results, the opening context and the client's own remarks are also written as the user's."""
    if not isinstance(content, str) and any("functionResponse" in part for part in content):
        return False
    return not text_of(content).startswith(tools.NOT_PROMPTS)
