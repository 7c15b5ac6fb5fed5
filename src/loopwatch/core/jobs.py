"""Tells when two calls set out to do the same thing, so that a later one can show that an earlier failure is gone."""

from loopwatch.core import shell
from loopwatch.core.hashing import digest
from loopwatch.core.observation import Observation

_MOST_COMMAND = 2000
_SETTING_UP = shell.names("cd pushd popd export source . sleep")
_RUNS_NOTHING = shell.names("--help -h --version --collect-only --co --list --listTests --dry-run --no-run")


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


def tries_again(seen: Observation, failed_job: str) -> bool:
    return failed_job in jobs_of(seen)


def main_job(seen: Observation) -> str:
    """In a chain such as `sed -i ... && pytest`, the last program is the one whose result the agent wants."""
    return jobs_of(seen)[-1]
