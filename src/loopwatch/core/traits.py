"""What kind of thing a command line does."""

from typing import NamedTuple

from loopwatch.core import shell
from loopwatch.core.shell import NO_OPS, QUIET, SEARCHES, Simple, git_action, names, program

Argv = list[str]

_SCAFFOLDING = names("cd pushd popd export set for done fi")
_PAGERS = names("cat nl sed head get-content")
_GIT_VIEWS = names("status diff log show blame grep ls-files rev-parse branch")
_RESTARTS = names("kill pkill killall Stop-Process restart")
_SLEEPS = names("sleep start-sleep")
_POLL_WORDS = names("status wait watch poll logs")
_POLL_COMMANDS = (["gh", "pr", "checks"], ["gh", "run", "view"])
_INTERPRETERS = ("python", "node", "ruby", "php", "perl", "deno", "bun", "tsx", "ts-node", "rscript", "julia", "lua")
_SCRIPTS = (".py", ".js", ".mjs", ".ts", ".rb", ".php", ".pl", ".R", ".jl", ".lua")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


class Traits(NamedTuple):
    looks: bool = False  # It only shows things.
    searches: bool = False  # It ends in a program whose exit code 1 is an answer.
    writes: bool = False  # It visibly changes files.
    no_op: bool = False
    sleeps: float = 0  # Seconds. 0 if it also starts or kills a process: that is a new attempt, not a wait.
    polls: bool = False  # It asks how something is getting on.
    runs_script: bool = False
    shows: str = ""  # The file that it opens with `cat`, `sed -n` or the like.


def traits_of(command: str) -> Traits:
    simples = shell.split(command)
    programs = [argv for argv in (simple.argv for simple in simples) if program(argv)]
    work = [argv for argv in programs if not _is_scaffolding(argv)]
    actions = [argv for argv in work if not _only_shows(argv)]
    writes = any(map(shell.writes_files, simples)) or (bool(actions) and shell.script_writes(command))
    return Traits(
        looks=not actions and not writes,
        searches=bool(work) and _searches(work[-1]),
        writes=writes,
        no_op=not writes and _does_nothing(work, command),
        sleeps=0 if _restarts(simples, actions) else sum(map(_sleep_seconds, programs)),
        polls=any(map(_polls, actions)),
        runs_script=any(map(_runs_script, actions)),
        shows=_file_shown(work[0]) if work else "",
    )


def _is_scaffolding(argv: Argv) -> bool:
    return program(argv) in _SCAFFOLDING or program(argv) in _SLEEPS


def _only_shows(argv: Argv) -> bool:
    return git_action(argv) in _GIT_VIEWS if program(argv) == "git" else program(argv) in QUIET


def _searches(argv: Argv) -> bool:
    return git_action(argv) in ("grep", "diff") if program(argv) == "git" else program(argv) in SEARCHES


def _does_nothing(work: list[Argv], command: str) -> bool:
    """Printing a variable asks a question, and `cd` moves."""
    return all(program(argv) in NO_OPS for argv in work) and "$" not in command and "cd " not in command


def _restarts(simples: list[Simple], actions: list[Argv]) -> bool:
    starts_in_background = any(simple.joiner == "&" for simple in simples)
    return starts_in_background or any(not _RESTARTS.isdisjoint(argv) for argv in actions)


def _sleep_seconds(argv: Argv) -> float:
    if program(argv) not in _SLEEPS:
        return 0
    amount = argv[-1]
    try:
        seconds = float(amount.rstrip("smhd")) * _SECONDS.get(amount[-1:], 1)
    except ValueError:
        return 60  # A variable: trust that it is a real wait.
    return seconds / 1000 if "-milliseconds" in map(str.lower, argv) else seconds


def _polls(argv: Argv) -> bool:
    return argv[:3] in _POLL_COMMANDS or not _POLL_WORDS.isdisjoint(argv[1:4])


def _runs_script(argv: Argv) -> bool:
    return program(argv).startswith(_INTERPRETERS) and len(argv) > 1 and argv[1].endswith(_SCRIPTS)


def _file_shown(argv: Argv) -> str:
    names_a_file = len(argv) > 1 and not argv[-1].startswith("-")
    return argv[-1] if program(argv) in _PAGERS and names_a_file else ""
