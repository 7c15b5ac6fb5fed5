"""opencode's sessions, which share one SQLite database. A row here is a message with its parts."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path

from loopwatch.clients.bridging import without_note
from loopwatch.clients.opencode import tools
from loopwatch.clients.opencode.usage import tokens_of
from loopwatch.clients.records import Head, LogReader, Record, Row, UnknownRowError, Usage, arguments
from loopwatch.core.events import Call, Compact, Notification, Text, Turn

_TABLES = {"session", "message", "part"}
_SESSIONS = """
    SELECT id, parent_id, directory, time_created, (SELECT sum(length(data)) FROM part WHERE session_id = session.id)
    FROM session ORDER BY time_created, id
"""
_MESSAGES = """
    SELECT message.id, message.data, session.version FROM message JOIN session ON session.id = session_id
    WHERE session_id = ? ORDER BY message.time_created, message.id
"""
_PARTS = "SELECT data FROM part WHERE message_id = ? ORDER BY id"


class Reader(LogReader):
    pattern = "*.db"  # A build from another release channel has a file of its own.

    @staticmethod
    def folder(environ: Mapping[str, str]) -> Path:
        return Path(environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "opencode"

    @staticmethod
    def other_folders(environ: Mapping[str, str]) -> list[Path]:
        moved = Path(environ.get("OPENCODE_DB", ""))
        return [moved.parent] if moved.is_absolute() else []

    @staticmethod
    def heads_in(path: Path) -> list[tuple[Head, int]]:
        with closing(_connect(path)) as database:
            if not _TABLES.issubset(name for (name,) in database.execute("SELECT name FROM sqlite_master")):
                return []
            sessions = database.execute(_SESSIONS).fetchall()
        return [(Head(str(own), parent, str(cwd), _seconds(at)), size or 0) for own, parent, cwd, at, size in sessions]

    @staticmethod
    def rows_of(path: Path, head: Head) -> Iterator[Row]:
        with closing(_connect(path)) as database:
            for message_id, message, version in database.execute(_MESSAGES, [head.session_id]):
                parts = [part for (part,) in database.execute(_PARTS, [message_id])]
                # Left as JSON, so that a damaged message costs only itself.
                yield {"id": message_id, "version": version, "message": message, "parts": parts}

    def take(self, row: Row) -> Iterator[Record]:
        message, parts = json.loads(row["message"]), [json.loads(part) for part in row["parts"]]
        if message["role"] not in ("user", "assistant"):
            raise UnknownRowError(message["role"])
        # A fork's copies get new ids, and keep their times.
        if not self.facts.is_new(f"{self.agent_id} {message['role']} {message['time']} {row['parts'][:1]}"):
            return
        self.facts.version = row["version"]
        at = _seconds(message["time"]["created"])
        if message["role"] == "user":
            yield from self._prompt(parts, at)
            return
        yield self._usage(message, at)
        if not message.get("summary"):
            yield from self._response(row["id"], parts, message.get("path", {}).get("cwd", ""), at)
        elif not message.get("error"):
            yield Compact(self.agent_id, at)

    def _prompt(self, parts: list[Row], at: float | None) -> Iterator[Record]:
        """A message from a plugin or from opencode itself starts no turn. One with no `metadata` brings news."""
        said = [part for part in parts if part["type"] != "compaction"]
        if not all(part.get("synthetic") for part in said):
            yield Turn(self.agent_id, at)
        elif not all(part.get("metadata") for part in said):
            yield Notification(self.agent_id, at)

    def _usage(self, message: Row, at: float | None) -> Usage:
        billed = tokens_of(message)
        return Usage(message.get("modelID") or "", sum(billed), self.agent_id, at, billed)

    def _response(self, message_id: str, parts: list[Row], cwd: str, at: float | None) -> Iterator[Record]:
        for part in parts:
            if part["type"] in ("text", "reasoning") and part["text"]:
                yield Text(part["text"], "text" if part["type"] == "text" else "thinking", self.agent_id, at)
            elif part["type"] == "tool":
                # Some local servers number the calls of each response from zero.
                call_id = f"{message_id} {part['callID']}"
                yield _call(part)._replace(agent_id=self.agent_id, call_id=call_id, batch=message_id, cwd=cwd)


def _call(part: Row) -> Call:
    state = part["state"]
    call, time = tools.started(part["tool"], arguments(state.get("input"))), state.get("time", {})
    if state["status"] == "completed":
        call = tools.returned(call, without_note(state["output"]), state.get("metadata"))
    elif state["status"] == "error":
        call = tools.threw(call, state["error"])
    else:
        return call._replace(error=None, refused=True, at=_seconds(time.get("start")))
    return call._replace(at=_seconds(time["end"]), duration_ms=max(time["end"] - time["start"], 0))


def _connect(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)
    database.text_factory = lambda data: data.decode(errors="replace")
    return database


def _seconds(milliseconds: object) -> float | None:
    return milliseconds / 1000 if isinstance(milliseconds, int | float) else None
