"""Judges whether a call brought the agent anything new, which is the difference between work and a loop."""

from collections.abc import Iterable
from zlib import crc32

from loopwatch.core.detectors.base import Step
from loopwatch.core.hashing import encode
from loopwatch.core.observation import EDIT, READ, SHELL, Observation

_HASHES_PER_GENERATION = 2_000
_STOCK_REPLY_LENGTH = 300
_DELEGATES = ("Agent", "Task")


class Seen:
    """The hashes of what an agent has seen. When the newer generation is full, the older one is dropped."""

    def __init__(self, newer: Iterable[int] = (), older: Iterable[int] = ()) -> None:
        self._newer, self._older = set(newer), set(older)

    def dump(self) -> list[list[int]]:
        return [list(self._newer), list(self._older)]

    def add(self, hashes: frozenset[int]) -> bool:
        """Take some hashes in, and say whether any was new."""
        unseen = hashes - self._newer
        new = not unseen <= self._older
        if len(self._newer) + len(unseen) > _HASHES_PER_GENERATION:
            self._older, self._newer = self._newer, set(sorted(hashes)[:_HASHES_PER_GENERATION])
        else:
            self._newer |= unseen
        return new

    def add_text(self, text: str) -> bool:
        return self.add(frozenset((crc32(encode(text)),)))


def since_last_time(seen: Observation, steps: list[Step]) -> list[Step]:
    """The steps since this same call was last made, or all of them."""
    for index in range(len(steps) - 1, -1, -1):
        if steps[index].signature == seen.signature:
            return steps[index + 1 :]
    return steps


def judge(seen: Observation, number: int, between: list[Step], known: Seen) -> Step:
    new_call = known.add_text(seen.signature + seen.call.cwd * (seen.kind == SHELL))
    if seen.kind == EDIT and not seen.failed:
        # An edit's output only confirms it: its news is what it wrote.
        new_lines = known.add(frozenset().union(*(change.new_lines for change in seen.edits)))
    else:
        new_lines = known.add(seen.lines)
    checks_a_change = (
        not seen.failed and seen.kind not in (READ, EDIT) and any(step.changes and not step.stale for step in between)
    )
    if seen.kind == SHELL and not seen.failed and known.add_text(seen.call.output[-2000:]) and checks_a_change:
        new_lines = new_lines or bool(seen.lines)  # After a change, even a timing may be the result that was wanted.
    # A short stock reply, such as "no matches" or "clicked", answers a new question or moves new work along.
    stock = not seen.failed and (len(seen.call.output) <= _STOCK_REPLY_LENGTH or seen.call.tool in _DELEGATES)
    answers = stock and (new_call or (not seen.looks and seen.kind != EDIT and any(step.new_lines for step in between)))
    first_try = new_call and (seen.changes or not seen.lines)
    return Step(
        number=number,
        tool=seen.tool,
        kind=seen.kind,
        signature=seen.signature,
        result=seen.result,
        sketch=seen.sketch,
        label=seen.label,
        failed=seen.failed,
        changes=seen.changes,
        batch=seen.call.batch,
        new_call=new_call,
        new_lines=new_lines,
        stale=not (new_lines or answers or first_try or (checks_a_change and not new_call)),
        patient=seen.waits or seen.polls or seen.no_op,
    )
