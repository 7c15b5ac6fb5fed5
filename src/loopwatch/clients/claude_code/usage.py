"""Claude Code's token counts. Each block of a response has a row, and each row repeats the response's counts."""

from collections.abc import Iterator
from typing import Any

from loopwatch.clients.payloads import text
from loopwatch.clients.protocol import Hook
from loopwatch.clients.usage import Bookmarks, Response, UsageReader, count, logs_under, new_rows, table
from loopwatch.storage.prices import Tokens


def _read(hook: Hook, bookmarks: Bookmarks) -> Iterator[Response]:
    if not (main := text(hook.payload, "transcript_path") or hook.log_path):
        return
    for log in (main, *logs_under(f"{main.removesuffix('.jsonl')}/subagents")):
        for row in new_rows(log, bookmarks, b'"usage"'):
            if row.get("type") == "assistant":
                message = table(row, "message")
                response_id = text(message, "id") or text(row, "uuid")
                tokens = tokens_of(table(message, "usage"))
                yield Response(response_id, text(message, "model"), tokens, text(row, "timestamp"))


def tokens_of(usage: dict[str, Any]) -> Tokens:
    for_an_hour = count(table(usage, "cache_creation"), "ephemeral_1h_input_tokens")
    return Tokens(
        input=count(usage, "input_tokens"),
        cached_input=count(usage, "cache_read_input_tokens"),
        cache_write=max(0, count(usage, "cache_creation_input_tokens") - for_an_hour),
        cache_write_1h=for_an_hour,
        output=count(usage, "output_tokens"),
    )


USAGE = UsageReader(_read)
