"""Keeps stored tables small, so that a long session costs what a short one does."""

from typing import TypeVar

MOST_KEYS = 100

Value = TypeVar("Value")


def remember(table: dict[str, Value], key: str, value: Value, most: int = MOST_KEYS) -> None:
    """Store a value as the newest, and forget the oldest if there are too many."""
    table.pop(key, None)
    table[key] = value
    if len(table) > most:
        del table[next(iter(table))]
