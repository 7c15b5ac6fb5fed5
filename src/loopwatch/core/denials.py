"""Which calls a loop's denial covers, and when it lifts. The keys are those of a loop in `policy`."""

from typing import Any

from loopwatch.core.detectors.base import Finding, Step
from loopwatch.core.hashing import digest
from loopwatch.core.observation import EDIT, Observation

_MOST_LINES = 20


def block(loop: dict[str, Any], finding: Finding, seen: Observation, steps: list[Step]) -> None:
    """Cover the loop's calls and, for a loop of edits, the lines that it keeps changing."""
    keys = [step.signature for step in steps if step.number in finding.calls]
    for change in seen.edits:
        if change.path == finding.file:
            keys.append(change.path)
            keys += [f"{change.path} {line}" for line in sorted(change.new_lines - change.old_lines)[:_MOST_LINES]]
    loop.update(blocked=keys, edits=seen.kind == EDIT, folder=digest(seen.call.cwd))


def covers(loop: dict[str, Any], pending: Observation) -> bool:
    keys = {pending.signature}
    for change in pending.edits:
        keys |= (
            {change.path} if change.whole else {f"{change.path} {old}" for old in change.old_lines - change.new_lines}
        )
    return not keys.isdisjoint(loop["blocked"])


def lift(loop: dict[str, Any]) -> None:
    if loop["blocked"]:
        loop.update(blocked=[], lifts=loop["lifts"] + 1, just_lifted=True)


def lift_after(loop: dict[str, Any], seen: Observation, step: Step) -> None:
    """A repeat may run again when its result could differ."""
    if not loop["blocked"] or seen.signature in loop["blocked"] or seen.no_op:
        return
    if loop["edits"]:
        changed = seen.kind != EDIT
    else:
        # Looking around changes nothing for a command that fails.
        acted = not (seen.looks or seen.call.error or (seen.failed and step.stale))
        moved = digest(seen.call.cwd) != loop["folder"]
        changed = acted or moved or seen.changes or seen.waits or (step.new_lines and not loop["failing"])
    if changed:
        lift(loop)
