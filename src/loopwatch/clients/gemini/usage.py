"""Gemini's token counts. A response's row is written again whenever one of its calls changes state."""

import os
from collections.abc import Iterator
from typing import Any

from loopwatch.clients.payloads import text
from loopwatch.clients.protocol import Hook
from loopwatch.clients.usage import Bookmarks, Response, UsageReader, count, from_totals, logs_under, new_rows, table
from loopwatch.storage.prices import Tokens


def _read(hook: Hook, bookmarks: Bookmarks) -> Iterator[Response]:
    if not (main := hook.log_path):
        return
    for log in (main, *logs_under(os.path.join(os.path.dirname(main), hook.session_id))):
        for row in new_rows(log, bookmarks, b'"tokens"'):
            if row.get("type") == "gemini":
                usage = table(row, "tokens")
                yield Response(text(row, "id"), text(row, "model"), tokens_of(usage), text(row, "timestamp"))


def tokens_of(usage: dict[str, Any]) -> Tokens:
    return from_totals(
        prompt=count(usage, "input") + count(usage, "tool"),
        cached=count(usage, "cached"),
        output=count(usage, "output") + count(usage, "thoughts"),
    )


USAGE = UsageReader(_read)
