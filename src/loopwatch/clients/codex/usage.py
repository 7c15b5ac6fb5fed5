"""Codex's token counts. Each agent has a log of its own, which is known from that agent's first hook on.

A response has a `token_usage_record` row, and a `token_count` row once its calls have run. Older logs have only
the second, which is also repeated when nothing was spent.
"""

from collections.abc import Iterator
from typing import Any

from loopwatch.clients.payloads import text
from loopwatch.clients.protocol import Hook
from loopwatch.clients.usage import Bookmarks, Response, UsageReader, count, from_totals, new_rows, table
from loopwatch.storage.prices import Tokens

_CLUES = (b'"token_usage_record"', b'"token_count"', b'"turn_context"')


def _read(hook: Hook, bookmarks: Bookmarks) -> Iterator[Response]:
    for log in dict.fromkeys([*bookmarks, hook.log_path]):
        for row in new_rows(log, bookmarks, *_CLUES):
            bookmark, payload, at = bookmarks[log], table(row, "payload"), text(row, "timestamp")
            model = text(payload, "model") or bookmark.get("model") or hook.model
            if row.get("type") == "turn_context":
                bookmark["model"] = model
            elif row.get("type") == "token_usage_record":
                bookmark["has_records"] = True
                yield Response(text(payload, "response_id") or at, model, tokens_of(table(payload, "usage")), at)
            elif payload.get("type") == "token_count" and not bookmark.get("has_records"):
                info = table(payload, "info")
                running_total = str(table(info, "total_token_usage"))
                yield Response(log + running_total, model, tokens_of(table(info, "last_token_usage")), at)


def tokens_of(usage: dict[str, Any]) -> Tokens:
    return from_totals(
        prompt=count(usage, "input_tokens"),
        cached=count(usage, "cached_input_tokens"),
        written=count(usage, "cache_write_input_tokens"),
        output=count(usage, "output_tokens"),
    )


USAGE = UsageReader(_read)
