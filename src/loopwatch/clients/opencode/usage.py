"""opencode's token counts, which the plugin sends with the first hook after a response and its calls have ended."""

from collections.abc import Iterator
from typing import Any

from loopwatch.clients.opencode.hook import news_of
from loopwatch.clients.payloads import text
from loopwatch.clients.protocol import Hook
from loopwatch.clients.usage import Bookmarks, Response, UsageReader, count, table
from loopwatch.storage.prices import Tokens


def tokens_of(message: dict[str, Any]) -> Tokens:
    counts = table(message, "tokens")
    cache, output = table(counts, "cache"), count(counts, "output") + count(counts, "reasoning")
    return Tokens(count(counts, "input"), count(cache, "read"), count(cache, "write"), output)


def _read(hook: Hook, bookmarks: Bookmarks) -> Iterator[Response]:
    for item in news_of(hook.payload):
        if item.get("type") == "usage":
            message = table(item, "message")
            yield Response(text(message, "id"), text(message, "modelID"), tokens_of(message))


USAGE = UsageReader(_read)
