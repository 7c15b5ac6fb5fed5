"""Finds what repeats exactly: a passage of text, or a sequence of calls."""

from collections.abc import Sequence
from typing import NamedTuple

_PROBE = 16
_STRIDE = 64
_CANDIDATES = 4


class Repetition(NamedTuple):
    copies: int = 0
    period: int = 0  # In bytes.
    start: int = 0


def _extend(data: bytes, end: int, period: int) -> Repetition:
    """The run of copies of the `period` bytes before `end`."""
    start = end - period
    unit = data[start:end]
    while data.endswith(unit, 0, start):
        start -= period
    while data.startswith(unit, end):
        end += period
    # The probe may have cut the unit anywhere, which leaves a part of one copy at each end.
    while start and data[start - 1] == data[start - 1 + period]:
        start -= 1
    while end < len(data) and data[end] == data[end - period]:
        end += 1
    return Repetition((end - start) // period, period, start)


def _is_layout(data: bytes, found: Repetition) -> bool:
    """Whether the repeated lines are a table, a list or a block of code."""
    if data.count(b"```", 0, found.start) % 2:
        return True
    lines = data[found.start : found.start + 3 * found.period].splitlines()[1:-1]
    marks = [line.lstrip().lstrip(b"0123456789")[:2] for line in lines if line.strip()]
    return bool(marks) and all(
        mark[:1] in b"|+<" or mark in (b"- ", b"* ", b". ", b") ", b"\xe2\x94") for mark in marks
    )


def longest_repetition(data: bytes, *, since: int = 0, min_period: int = 16, min_distinct: int = 8) -> Repetition:
    """The run with the most exact copies that reaches past `since`. Tables, lists and rules are passed over."""
    best = Repetition()
    end = len(data)
    while end > max(since, _PROBE + min_period):
        probe, limit, resume = data[end - _PROBE : end], end - min_period, end
        for _ in range(_CANDIDATES):
            earlier = data.rfind(probe, 0, limit)
            if earlier < 0:
                break
            period, limit = end - _PROBE - earlier, earlier + _PROBE - 1
            unit = data[end - period : end]
            if data.endswith(unit, 0, end - period):
                found = _extend(data, end, period)
                if found.copies > best.copies and len(set(unit)) >= min_distinct and not _is_layout(data, found):
                    best = found
                if found.copies > _CANDIDATES:
                    resume = found.start + _STRIDE
                    break
        end = min(end, resume) - _STRIDE
    return best


def cycle_period(items: Sequence[object], laps: int, longest: int) -> int:
    """The length of the shortest unit of two or more different items that ends the sequence `laps` times, or 0."""
    for period in range(2, min(longest, len(items) // laps) + 1):
        if all(items[-back] == items[-back - period] for back in range(1, period * (laps - 1) + 1)):
            unit = [items[-back] for back in range(1, period + 1)]
            if unit.count(unit[0]) < period:
                return period
    return 0
