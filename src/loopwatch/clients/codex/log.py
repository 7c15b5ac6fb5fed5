"""Codex's rollouts: `{"timestamp", "type", "payload"}` rows, and a file for each subagent."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from loopwatch.clients.codex import tools
from loopwatch.clients.codex.log_calls import Calls
from loopwatch.clients.codex.log_copies import Copies
from loopwatch.clients.codex.usage import tokens_of
from loopwatch.clients.payloads import text_of
from loopwatch.clients.records import Facts, Head, LogReader, Record, Row, UnknownRowError, Usage, arguments, moment
from loopwatch.core.events import Compact, Text, Turn

_BOOKKEEPING = (
    "dynamic_tools_updated",
    "inter_agent_communication",
    "inter_agent_communication_metadata",
    "realtime_item",
    "security_risk_score",
    "world_state",
)
_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_RESULTS = ("function_call_output", "custom_tool_call_output")
_CALL_EVENTS = ("exec_command_end", "patch_apply_end", "mcp_tool_call_end")
_CALL_ITEMS = ("CommandExecution", "FileChange", "McpToolCall")


class Reader(LogReader):
    """Words and calls come from `response_item` rows: most `event_msg` rows say the same again."""

    pattern = "*sessions/**/rollout-*.jsonl*"

    def __init__(self, facts: Facts, agent_id: str | None) -> None:
        super().__init__(facts, agent_id)
        self.calls = Calls(self.waiting)
        self.model = ""
        self.cwd = facts.cwd
        self.batch = 0
        self.responding = False
        self.copies = Copies(facts)
        self.copied = False  # The row at hand is one that a fork took from its parent.
        self.has_usage_rows = False
        self.total_tokens = 0

    @staticmethod
    def folder(environ: Mapping[str, str]) -> Path:
        return Path(environ.get("CODEX_HOME") or Path.home() / ".codex")

    @staticmethod
    def recognise(row: Row, path: Path) -> Head | None:
        about = row.get("payload")
        if row.get("type") not in ("session_meta", "turn_context", "response_item") or not isinstance(about, dict):
            return None
        own = str((row["type"] == "session_meta" and about.get("id")) or path.stem)
        match about:
            case {"source": {"subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}}}:
                return Head(own, parent, str(about.get("cwd", "")), moment(row.get("timestamp")))
        return Head(own, None, str(about.get("cwd", "")), moment(row.get("timestamp")))

    @staticmethod
    def near(path: Path, head: Head) -> Iterable[tuple[Path, str]]:
        return [(path.parent, "rollout-*.jsonl*")]

    def take(self, row: Row) -> Iterator[Record]:
        kind, at = row.get("type"), moment(row.get("timestamp"))
        if kind in _BOOKKEEPING:
            return
        self.copied = self.copies.includes(row)
        if kind == "event_msg":
            yield from self._event(row["payload"], at)
        elif kind in ("response_item", "compacted") and self.copied:
            return
        elif kind == "response_item":
            yield from self._item(row["payload"], at)
        elif kind == "turn_context":
            self.model, self.cwd = row["payload"].get("model") or "", row["payload"].get("cwd") or self.cwd
        elif kind == "token_usage_record":
            self.has_usage_rows = True
            yield from self._usage(row["payload"]["usage"], at)
        elif kind == "compacted":
            yield Compact(self.agent_id, at)
        elif kind == "session_meta":
            self.facts.version = self.facts.version or row["payload"].get("cli_version", "")
        else:
            raise UnknownRowError(kind)

    def finish(self) -> Iterator[Record]:
        yield from self.calls.end_turn()
        yield from super().finish()

    def _usage(self, usage: Row, at: float | None) -> Iterator[Record]:
        if not self.copied:
            yield Usage(self.model, usage["total_tokens"], self.agent_id, at, tokens_of(usage))

    def _event(self, event: Row, at: float | None) -> Iterator[Record]:
        kind, item = event["type"], event.get("item") or {}
        if kind == "task_started":
            yield from self.finish()
        elif kind == "token_count" and event.get("info") and not self.has_usage_rows:
            total = event["info"]["total_token_usage"]["total_tokens"]
            if total != self.total_tokens:  # The row is repeated when only the rate limits change.
                self.total_tokens = total
                yield from self._usage(event["info"]["last_token_usage"], at)
        elif self.copied:
            return
        elif kind == "user_message" or (kind == "item_completed" and item.get("type") == "UserMessage"):
            self.responding = False
            yield from self.calls.settle()
            yield Turn(self.agent_id, at)
        elif kind in _CALL_EVENTS or (kind == "item_completed" and item.get("type") in _CALL_ITEMS):
            yield from self.calls.item(item or event, at)

    def _item(self, item: Row, at: float | None) -> Iterator[Record]:
        kind = item["type"]
        if kind in _RESULTS:
            self.responding = False
            yield from self.calls.result(item["call_id"], _result_text(item["output"]), at)
            return
        if kind not in (*_CALLS, "reasoning") and item.get("role") != "assistant":
            return
        if not self.responding:
            self.responding, self.batch = True, self.batch + 1
            yield from self.calls.settle()
            yield Usage(self.model, 0, self.agent_id, at)
        if kind in _CALLS:
            call = tools.started(item.get("namespace", "") + item.get("name", "shell"), _arguments(item))
            call = call._replace(agent_id=self.agent_id, call_id=item["call_id"], batch=str(self.batch))
            call = call._replace(cwd=self.cwd, at=at)
            self.calls.asked(call)
            yield from self.ask(call)
        elif text := text_of(item.get("content") or item.get("summary") or ""):
            yield Text(text, "thinking" if kind == "reasoning" else "text", self.agent_id, at)


def _arguments(item: Row) -> Row | str:
    if "arguments" not in item:
        return item["input"] if isinstance(item.get("input"), str) else arguments(item.get("action"))
    try:
        return arguments(json.loads(item["arguments"]))
    except ValueError:
        return str(item["arguments"])


def _result_text(output: object) -> str:
    if isinstance(output, list):
        return "".join(map(text_of, output))
    return text_of(output.get("content", output) if isinstance(output, dict) else output)
