"""Copilot's token counts. All of a session's agents share one log, which has a row for each response."""

from collections.abc import Iterator
from typing import Any

from loopwatch.clients.payloads import text
from loopwatch.clients.protocol import Hook
from loopwatch.clients.usage import Bookmarks, Response, UsageReader, count, from_totals, new_rows, table
from loopwatch.storage.prices import Tokens


def _read(hook: Hook, bookmarks: Bookmarks) -> Iterator[Response]:
    for row in new_rows(hook.log_path, bookmarks, b'"session.usage_record"'):
        if row.get("type") == "session.usage_record":
            usage = table(table(row, "data"), "usage")
            yield Response(text(row, "id"), text(usage, "model"), tokens_of(usage), text(row, "timestamp"))


def tokens_of(usage: dict[str, Any]) -> Tokens:
    return from_totals(
        prompt=count(usage, "inputTokens"),
        cached=count(usage, "cacheReadTokens"),
        written=count(usage, "cacheWriteTokens"),
        output=count(usage, "outputTokens"),
    )


USAGE = UsageReader(_read)
