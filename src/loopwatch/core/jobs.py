"""Tells whether a call tries an earlier job again, and whether the failure that it met then is still there."""

from typing import TypedDict

from loopwatch.core import shell
from loopwatch.core.causes import Key, same_failure
from loopwatch.core.hashing import digest
from loopwatch.core.observation import Observation

_MOST_COMMAND = 2000
_SETTING_UP = shell.names("cd pushd popd export source . sleep")
_RUNS_NOTHING = shell.names("--help -h --version --collect-only --co --list --listTests --dry-run --no-run")


class FailureMark(TypedDict):
    """Enough of a failed call to know its failure again. It can be stored as JSON."""

    job: str
    signature: str
    causes: list[Key]
    failed_count: int | None


def jobs_of(seen: Observation) -> list[str]:
    """A hash for each thing that a call does. `cd app && pytest -x | tail` does the same as `pytest -q`."""
    if not seen.command:
        return [digest(f"{seen.kind} {seen.paths[0] if seen.paths else seen.signature}")]
    jobs = []
    for simple in shell.split(seen.command[:_MOST_COMMAND]):
        program = shell.program(simple.argv)
        if program and program not in shell.QUIET and program not in _SETTING_UP:
            operands = [word for word in simple.argv[1:] if not word.startswith("-") or word in _RUNS_NOTHING]
            jobs.append(digest(" ".join([program, *operands])))
    return jobs or [seen.signature]


def mark_of(seen: Observation) -> FailureMark:
    job = jobs_of(seen)[-1]  # In a chain such as `sed -i ... && pytest`, the agent wants the last program's result.
    return FailureMark(job=job, signature=seen.signature, causes=seen.cause_keys, failed_count=seen.failed_count)


def is_same_failure(one: FailureMark, other: FailureMark) -> bool:
    """A set of causes that has shrunk is progress, unless another spelling of the command shows only a part of it."""
    fewer, more = sorted((one["causes"], other["causes"]), key=len)
    if not fewer:
        return one["job"] == other["job"]
    differs_in_size = len(fewer) != len(more) or one["failed_count"] != other["failed_count"]
    if differs_in_size and one["signature"] == other["signature"]:
        return False
    return all(any(same_failure(cause, candidate) for candidate in more) for cause in fewer)


def shows_a_pass(seen: Observation) -> bool:
    """A command that ends in `grep` may have hidden its failure, and some clients do not say how a call ended."""
    return seen.passed or (not seen.failed and seen.call.error is not None and not seen.traits.searches)
