"""Finds logs, tells each one's client by its content, and puts subagents' files with their session."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from operator import eq
from pathlib import Path
from typing import NamedTuple

from loopwatch import clients
from loopwatch.clients.claude_code.log import BOOKKEEPING
from loopwatch.clients.records import Head, Row
from loopwatch.forensics.reading import traces
from loopwatch.forensics.rows import Document, Skip, UnreadableError, is_database, rows

TRACE = "trace"
_ATIF = "atif"
READERS = {name: client.log_reader() for name, client in clients.having(clients.LOG).items()}

_TEXT_SUFFIXES = [suffix + packed for suffix in (".jsonl", ".json", ".log") for packed in ("", ".gz", ".zst")]
_SUFFIXES = (*_TEXT_SUFFIXES, ".db")
_NOT_LOGS = (".meta.json",)
_NOT_LOG_FOLDERS = (".git", ".venv", "node_modules", "tool-results")
_HEAD_ROWS = 2000


class LogFile(NamedTuple):
    """A file of one agent's rows, or one agent's part of a database."""

    path: Path
    client: str
    head: Head
    size: int


class Source(NamedTuple):
    """A session's own file, with those of its subagents. Or a trace file, which may hold many runs."""

    main: LogFile
    subagents: tuple[LogFile, ...] = ()

    @property
    def size(self) -> int:
        return sum(file.size for file in (self.main, *self.subagents))


def identify(path: Path) -> LogFile:
    """What a file is. Of a database, the first session."""
    return _logs_in(path)[0]


def rows_of(file: LogFile, skipped: list[Skip]) -> Iterator[tuple[int, Row]]:
    """What the client's reader takes, each with the number of its line or row."""
    reader = READERS[file.client]
    try:
        if (stored := reader.rows_of(file.path, file.head)) is not None:
            yield from enumerate(stored, 1)
            return
    except sqlite3.Error as error:
        raise UnreadableError(file.path, str(error)) from error
    for line, row in rows(file.path, skipped):
        for part in reader.parts_of(row):
            yield line, part


def _logs_in(path: Path) -> list[LogFile]:
    if not is_database(path):
        return [LogFile(path, *_recognise(path), path.stat().st_size)]
    try:
        for client, reader in READERS.items():
            if heads := reader.heads_in(path):
                return [LogFile(path, client, head, size) for head, size in heads]
    except sqlite3.Error as error:
        raise UnreadableError(path, str(error)) from error
    raise UnreadableError(path, "a database that holds no sessions")


def _recognise(path: Path) -> tuple[str, Head]:
    lost: list[Skip] = []
    read, bookkeeping = 0, False
    for _, row in islice(rows(path, lost), _HEAD_ROWS):
        if traces.is_run(row) and not isinstance(row, Document):
            return TRACE, Head("")
        for client, reader in READERS.items():
            if head := reader.recognise(row, path):
                return client, head
        read += 1
        bookkeeping = bookkeeping or str(row.get("type")) in BOOKKEEPING
    if bookkeeping:  # Claude Code leaves files in which nothing was ever said.
        return "claude-code", Head(path.stem)
    if not read and not lost:
        raise UnreadableError(path, "the file is empty")
    cause = "" if read else f" (line {lost[0].line}: {lost[0].reason})"
    raise UnreadableError(path, f"not a session log, or a trace with one run on each line{cause}")


def usual_folders(environ: Mapping[str, str]) -> dict[str, Path]:
    return {client: folder for client, reader in READERS.items() if (folder := reader.folder(environ))}


def usual_files(environ: Mapping[str, str]) -> Iterator[Path]:
    for client, folder in usual_folders(environ).items():
        reader = READERS[client]
        for place in (folder, *reader.other_folders(environ)):
            yield from sorted(place.glob(reader.pattern))


def files_in(paths: Iterable[Path], skipped: list[Skip]) -> Iterator[Path]:
    """The files named, and whatever may be a log in the folders named."""
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        for folder, children, names in os.walk(
            path, onerror=lambda e: skipped.append(Skip(e.filename, e.strerror or ""))
        ):
            children[:] = sorted(child for child in children if child not in _NOT_LOG_FOLDERS)
            for name in sorted(names):
                if name.lower().endswith(_SUFFIXES) and not name.endswith(_NOT_LOGS):
                    yield Path(folder, name)


def sources(files: Iterable[Path], skipped: list[Skip]) -> list[Source]:
    """The sessions in these files. Subagents' files that lie beside a session come with it, named or not."""
    seen: set[str] = set()
    named = list(_identify_each(files, seen, skipped))
    mains = _without_conversions([file for file in named if file.head.parent_id is None])
    logs = [main for main in mains if main.client != TRACE]
    places = sorted({place for log in logs for place in READERS[log.client].near(log.path, log.head)})
    beside = (path for folder, pattern in places if os.path.isdir(folder) for path in sorted(folder.glob(pattern)))
    nearby = list(_identify_each(beside, seen, []))
    return _group(mains, [file for file in named + nearby if file.head.parent_id is not None], set(named))


def _without_conversions(mains: list[LogFile]) -> list[LogFile]:
    """A harness may keep an agent's own log beside the ATIF that it made from it. The run counts once."""
    originals = [main for main in mains if main.client not in (_ATIF, TRACE)]
    ids, paths = {main.head.session_id for main in originals}, {main.path for main in originals}

    def has_original(main: LogFile) -> bool:
        return main.head.session_id in ids or main.path.with_name(f"mini-swe-agent.{main.path.name}") in paths

    return [main for main in mains if main.client != _ATIF or not has_original(main)]


def _identify_each(paths: Iterable[Path], seen: set[str], skipped: list[Skip]) -> Iterator[LogFile]:
    for path in paths:
        if (real := os.path.realpath(path)) not in seen:
            seen.add(real)
            try:
                yield from _logs_in(path)
            except UnreadableError as error:
                skipped.append(Skip(str(path), error.reason))


def _group(mains: list[LogFile], subagents: list[LogFile], named: set[LogFile]) -> list[Source]:
    families: dict[LogFile, list[LogFile]] = {main: [] for main in mains}
    by_id: dict[tuple[str, str | None], list[LogFile]] = {}
    for main in mains:
        by_id.setdefault((main.client, main.head.session_id), []).append(main)
    # A subagent starts after the agent that started it, so that one's session is known by then.
    for file in sorted(subagents, key=lambda file: file.head.at or 0):
        if parents := by_id.get((file.client, file.head.parent_id)):
            parent = max(parents, key=lambda main: sum(map(eq, main.path.parts, file.path.parts)))
            families[parent].append(file)
            by_id.setdefault((file.client, file.head.session_id), []).append(parent)
        elif file in named:
            families[file] = []
    return [Source(main, tuple(files)) for main, files in families.items()]
