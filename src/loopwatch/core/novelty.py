"""Says whether a call brought the agent anything new, which is the difference between work and a loop."""

from collections.abc import Iterable
from zlib import crc32

from loopwatch.core.hashing import encode
from loopwatch.core.observation import EDIT, READ, SHELL, Observation
from loopwatch.core.state import Step

_HASHES_PER_GENERATION = 2_000
_STOCK_REPLY_LENGTH = 300
_DELEGATES = ("Agent", "Task")


class Known:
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


def assess(seen: Observation, number: int, between: list[Step], known: Known) -> Step:
    """`between` holds the steps since this same call was last made. `known` learns what the call showed."""
    new_call = known.add_text(seen.signature + seen.call.cwd if seen.kind == SHELL else seen.signature)
    checks_a_change = _checks_a_change(seen, between)
    new_lines = known.add(_lines_of(seen))
    if seen.kind == SHELL and not seen.failed:
        # After a change, what is noise elsewhere, such as a timing, may be the result that was wanted.
        new_word_for_word = known.add_text(seen.call.output[-2000:])
        if new_word_for_word and checks_a_change and seen.lines:
            new_lines = True
    first_try = new_call and (seen.changes or not seen.lines)
    rechecks = checks_a_change and not new_call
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
        stale=not (new_lines or first_try or rechecks or _is_useful_stock_reply(seen, new_call, between)),
        patient=seen.waits or seen.polls or seen.no_op,
    )


def _lines_of(seen: Observation) -> frozenset[int]:
    """An edit's output only confirms it, so its news is what it wrote."""
    if seen.kind == EDIT and not seen.failed:
        return frozenset().union(*(change.new_lines for change in seen.edits))
    return seen.lines


def _checks_a_change(seen: Observation, between: list[Step]) -> bool:
    if seen.failed or seen.kind in (READ, EDIT):
        return False
    return any(step.changes and not step.stale for step in between)


def _is_useful_stock_reply(seen: Observation, new_call: bool, between: list[Step]) -> bool:
    """A short reply, such as "no matches" or "clicked", is useful if it answers a new question or moves work along."""
    is_stock = len(seen.call.output) <= _STOCK_REPLY_LENGTH or seen.call.tool in _DELEGATES
    if seen.failed or not is_stock:
        return False
    acts = not seen.looks and seen.kind != EDIT
    return new_call or (acts and any(step.new_lines for step in between))
