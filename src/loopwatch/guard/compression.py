"""Shrinks a chat history in four stages. Each takes no more than it must, and leaves a history that APIs accept."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from loopwatch.guard.messages import exchanges, is_from_model, is_prompt, is_result, is_system, without_results

_RECENT_EXCHANGES = 2


class ContextOverflowError(ValueError):
    """Even the system prompt, the task and the last two exchanges exceed the limits."""


def json_length(message: Any) -> int:
    return len(json.dumps(message, ensure_ascii=False, default=str))


def compress(
    messages: Iterable[Any], max_messages: int, max_size: int | None, size_of: Callable[[Any], int]
) -> tuple[list[Any], str | None]:
    """The history within its limits, and the name of the stage that was enough, or None if it already fitted."""
    history = _History(messages, max_messages, max_size, size_of)
    if history.fits():
        return history.messages(), None
    for stage in (history.mark_results, history.keep_window, history.drop_pairs, history.keep_essentials):
        stage()
        if history.fits():
            return history.messages(), stage.__name__
    excess = (
        f"are {history.count} messages, and max_context_messages is {max_messages}"
        if history.count > max_messages
        else f"have a size of {history.size}, and max_size is {max_size}"
    )
    raise ContextOverflowError(f"The system prompt, the task and the last two exchanges alone {excess}.")


@dataclass
class _Exchange:
    messages: list[Any]
    size: int
    essential: bool = False


class _History:
    def __init__(
        self, messages: Iterable[Any], max_messages: int, max_size: int | None, size_of: Callable[[Any], int]
    ) -> None:
        self._max_messages, self._max_size, self._size_of = max_messages, max_size, size_of
        self._exchanges = [_Exchange(group, self._measure(group)) for group in exchanges(messages)]
        self.count = sum(len(exchange.messages) for exchange in self._exchanges)
        self.size = sum(exchange.size for exchange in self._exchanges)
        # The task is what the user asked first and what they asked last.
        prompts = [exchange for exchange in self._exchanges if any(map(is_prompt, exchange.messages))]
        for exchange in (*prompts[:1], *prompts[-1:], *self._exchanges[-_RECENT_EXCHANGES:]):
            exchange.essential = True
        for exchange in self._exchanges:
            if is_from_model(exchange.messages[0]):
                break
            exchange.essential |= any(map(is_system, exchange.messages))

    def messages(self) -> list[Any]:
        return [message for exchange in self._exchanges for message in exchange.messages]

    def fits(self) -> bool:
        return self.count <= self._max_messages and not self._too_large()

    def mark_results(self) -> None:
        self._mark(self._exchanges[:-_RECENT_EXCHANGES])

    def keep_window(self) -> None:
        self._drop(self._exchanges, until=lambda: self.count <= self._max_messages)

    def drop_pairs(self) -> None:
        self._drop([exchange for exchange in self._exchanges if _is_only_tool_use(exchange)], until=self.fits)

    def keep_essentials(self) -> None:
        self._drop(self._exchanges, until=lambda: False)
        # The model has not read the newest results yet, so they are never given up.
        self._mark(self._exchanges[:-1])

    def _mark(self, candidates: list[_Exchange]) -> None:
        for exchange in candidates:
            if not self._too_large():
                return
            marked = [without_results(message) for message in exchange.messages]
            saved = exchange.size - self._measure(marked)
            if saved > 0:
                exchange.messages = marked
                exchange.size -= saved
                self.size -= saved

    def _drop(self, candidates: list[_Exchange], until: Callable[[], bool]) -> None:
        for exchange in candidates:
            if until():
                return
            if not exchange.essential:
                self.count -= len(exchange.messages)
                self.size -= exchange.size
                exchange.messages, exchange.size = [], 0

    def _too_large(self) -> bool:
        return self._max_size is not None and self.size > self._max_size

    def _measure(self, messages: list[Any]) -> int:
        return 0 if self._max_size is None else sum(map(self._size_of, messages))


def _is_only_tool_use(exchange: _Exchange) -> bool:
    return any(map(is_result, exchange.messages)) and not any(
        is_prompt(message) or is_system(message) for message in exchange.messages
    )
