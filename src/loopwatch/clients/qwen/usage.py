"""Qwen Code's token counts, from the logs of a session and of its subagents."""

import os
from collections.abc import Iterator
from typing import Any

from loopwatch.clients.payloads import text
from loopwatch.clients.protocol import Hook
from loopwatch.clients.usage import Bookmarks, Response, UsageReader, count, from_totals, logs_under, new_rows, table
from loopwatch.storage.prices import Tokens


def tokens_of(row: dict[str, Any]) -> Tokens:
    counts = table(row, "usageMetadata")
    prompt = count(counts, "promptTokenCount")
    # Whether the count of candidates includes thinking depends on the provider. The total always does.
    output = max(count(counts, "totalTokenCount") - prompt, count(counts, "candidatesTokenCount"))
    return from_totals(prompt=prompt, cached=count(counts, "cachedContentTokenCount"), output=output)


def _read(hook: Hook, bookmarks: Bookmarks) -> Iterator[Response]:
    if not (main := text(hook.payload, "transcript_path") or hook.log_path):
        return
    folder = os.path.join(os.path.dirname(os.path.dirname(main)), "subagents", hook.session_id)
    subagents = logs_under(folder) if os.path.isdir(folder) else []
    for log in (main, *subagents):
        for row in new_rows(log, bookmarks, b'"usageMetadata"'):
            if row.get("type") != "assistant":
                continue
            if log == main:
                bookmarks[main]["model"] = text(row, "model")
            # A subagent's rows name no model. It has its parent's, unless it was defined with one.
            parents_model = bookmarks[main].get("model", "") if main in bookmarks else ""
            yield Response(
                text(row, "uuid"), text(row, "model") or parents_model, tokens_of(row), text(row, "timestamp")
            )


USAGE = UsageReader(_read)
