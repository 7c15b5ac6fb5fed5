"""Finds the rows that a resume or a fork copied from an earlier session, so that they count only once."""

from array import array
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from loopwatch.forensics.discovery import Source
from loopwatch.forensics.scanning.job import Analysed

_OPENING_ROWS = 20


class Copy(NamedTuple):
    result: Analysed
    keys: "array[int]"  # Of all the rows that it shares with earlier sessions.
    original: Source


def copies_in(results: Iterable[Analysed]) -> Iterator[Copy]:
    """Each session that opens with rows of an earlier one."""
    ordered = sorted((result for result in results if result.keys and result.reports), key=_age)
    openings = {key for result in ordered for key in result.keys[:_OPENING_ROWS]}
    holders: dict[int, list[int]] = {}  # For a row that opens some session: the earlier sessions that have it.
    for index, result in enumerate(ordered):
        earlier = sorted({holder for key in result.keys[:_OPENING_ROWS] for holder in holders.get(key, ())})
        if earlier:
            own = set(result.keys).difference(*(ordered[holder].keys for holder in earlier))
            shared = array("Q", (key for key in result.keys if key not in own))
            yield Copy(result, shared, ordered[earlier[0]].job.source)
            if not own:
                continue
        for key in openings.intersection(result.keys):
            holders.setdefault(key, []).append(index)


def _age(result: Analysed) -> tuple[float, float, int, str]:
    report = result.reports[0]
    started, ended = (time.timestamp() if time else 0 for time in (report.started, report.ended))
    return started, ended, len(result.keys), report.path
