"""The conversation as it stood just before a loop, and copies of it for the client to resume."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from loopwatch.clients.records import Row, moment
from loopwatch.core.events import Call, Text
from loopwatch.experiments import ReplayError
from loopwatch.forensics.reading.sessions import SessionLog
from loopwatch.forensics.reports import LoopReport
from loopwatch.forensics.rows import rows

# Other rows could take the client back to the session's own worktree or permission mode.
_CONVERSATION = ("user", "assistant", "system", "attachment")
_STARTS_SUBAGENT = ("Agent", "Task")


@dataclass(frozen=True)
class Moment:
    rows: list[Row]
    model: str  # The model that went on to loop.

    def write(self, path: Path, moves: Mapping[str, Path]) -> None:
        """A log whose session id is the file's name, and in which each old folder has become its new one."""
        spellings = "|".join(map(re.escape, sorted(moves, key=len, reverse=True)))
        pattern = re.compile(rf"(?<![\w.-])(?:{spellings})(?![\w-]|\.\w)")
        with path.open("w", encoding="utf-8") as log:
            for row in self.rows:
                moved = _map_text(row, lambda text: pattern.sub(lambda old: str(moves[old[0]]), text))
                print(json.dumps(moved | {"sessionId": path.stem}), file=log)


def before(session: SessionLog, loop: LoopReport) -> Moment:
    """Cut before the response that began the loop, or that started the subagent which looped."""
    conversation = _conversation(session.path)
    responses = [row for row in conversation if row["type"] == "assistant" and isinstance(row.get("message"), dict)]
    start = _first_response(session, loop, responses)
    if start is None:
        raise ReplayError(f"{session.path} lacks the main agent's response that began this loop")
    # One response is several rows, and the results of its parallel calls may lie between them.
    if message_id := start["message"].get("id"):
        start = next(row for row in responses if row["message"].get("id") == message_id)
    kept = conversation[: conversation.index(start)]
    if not any(row["type"] == "user" for row in kept):
        raise ReplayError(f"{session.path} holds nothing from before this loop")
    return Moment(kept, str(start["message"].get("model") or session.facts.model))


def _conversation(path: Path) -> list[Row]:
    """The main agent's rows, without the notes of a loopwatch that ran then: they would reach an arm that is off."""
    kept: list[Row] = []
    # The client follows parents back from the last row, so a row that is dropped or damaged must leave no gap.
    stands_for: dict[str | None, Any] = {None: None}
    for _, row in rows(path, []):
        if row.get("isSidechain"):
            continue
        named = str(row["parentUuid"]) if row.get("parentUuid") else None
        parent = stands_for.get(named, kept[-1].get("uuid") if kept else None)
        wanted = row.get("type") in _CONVERSATION and not _is_our_note(row)
        if wanted:
            kept.append(row | {"parentUuid": parent})
        stands_for[str(row.get("uuid"))] = row.get("uuid") if wanted else parent
    return kept


def _is_our_note(row: Row) -> bool:
    attachment = row.get("attachment")
    is_hooks = isinstance(attachment, dict) and str(attachment.get("type")).startswith("hook_")
    return is_hooks and "<loop-guard>" in str(attachment)


def _first_response(session: SessionLog, loop: LoopReport, responses: list[Row]) -> Row | None:
    if loop.agent_id is not None:
        began = next(event.at for event in session.events() if event.agent_id == loop.agent_id) or 0
        starts = [row for row in responses if _has(row, "name", *_STARTS_SUBAGENT)]
        return next((row for row in reversed(starts) if (moment(row.get("timestamp")) or 0) <= began), None)
    calls, texts = 0, []
    for event in session.events():
        if isinstance(event, Call):
            calls += 1
            if loop.kind == "tool" and calls == loop.first_call:
                return next((row for row in responses if _has(row, "id", event.call_id)), None)
        elif isinstance(event, Text) and event.agent_id is None and calls == loop.alert_call:
            texts.append(event)
    longest = max(texts, key=lambda text: len(text.text), default=None)
    return longest and next((row for row in responses if _has(row, longest.channel, longest.text)), None)


def _has(row: Row, field: str, *values: object) -> bool:
    content = row["message"].get("content")
    return isinstance(content, list) and any(isinstance(b, dict) and b.get(field) in values for b in content)


def _map_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [_map_text(item, change) for item in value]
    # Thinking is signed, and the API refuses it once changed.
    if isinstance(value, dict) and value.get("type") not in ("thinking", "redacted_thinking"):
        return {change(name): _map_text(item, change) for name, item in value.items()}
    return value
