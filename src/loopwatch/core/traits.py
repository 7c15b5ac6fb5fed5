"""What kind of thing a command line does."""

from itertools import pairwise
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
_QUIET_FLAGS = names("-u -B -O -X -W run --")
_INLINE_FLAGS = names("-c -e -")
_LAUNCHERS = (["uv", "run"], ["poetry", "run"], ["python", "-m"], ["npx"])
_GREPS = names("grep egrep fgrep rg ag ack select-string")
_BUILD_WRAPPERS = names("mvnw gradlew configure")
_GIT_SWITCHES = names("bisect switch merge rebase pull cherry-pick")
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
    attempt: str = ""  # What it runs, without the filters, redirections and changes of folder around that.
    terms: str = ""  # What it searches for.
    switches: bool = False  # It puts another version of the project in place, as `git bisect` does.


def traits_of(command: str, simples: list[Simple]) -> Traits:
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
        attempt=" ; ".join(_spelt_plainly(argv) for argv in actions if not shell.is_writer(argv)),
        terms=" ".join(map(_search_terms, work)).strip(),
        switches=any(map(_switches, actions)),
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
    """Whether it runs a program of the agent's own, or asks a server. Either is done to see what comes out."""
    for index, word in enumerate(argv[:5]):
        if word.rpartition("/")[2].lower().startswith(_INTERPRETERS):
            operands = [word for word in argv[index + 1 :] if word not in _QUIET_FLAGS]
            return not operands or operands[0] in _INLINE_FLAGS or operands[0].endswith(_SCRIPTS)
    return (argv[0].startswith("./") and program(argv) not in _BUILD_WRAPPERS) or program(argv) == "curl"


def _spelt_plainly(argv: Argv) -> str:
    """`python3 -u ./a.py` is `python a.py`, and `uv run pytest` is `pytest`."""
    words = [program(argv).rstrip("0123456789."), *(word.removeprefix("./") for word in argv[1:] if word != "-u")]
    for launcher in _LAUNCHERS:
        if words[: len(launcher)] == launcher:
            del words[: len(launcher)]
    return " ".join(words)


def _search_terms(argv: Argv) -> str:
    if program(argv) == "find":
        return " ".join(value for flag, value in pairwise(argv) if flag in ("-name", "-iname", "-path"))
    if program(argv) == "git" and git_action(argv) in ("log", "grep"):
        return " ".join(word for word in argv[2:] if "=" in word or not word.startswith("-"))
    if program(argv) in _GREPS:
        return next((word for word in argv[1:] if not word.startswith("-") and not word.isdigit()), "")
    return ""


def _switches(argv: Argv) -> bool:
    if program(argv) != "git":
        return False
    action = git_action(argv)
    names_a_file = "." in argv[-1] and argv[-1].rpartition(".")[2].isalpha()
    restores_files = names_a_file or "--" in argv or argv[-1] == "."
    return action in _GIT_SWITCHES or (action == "checkout" and not restores_files)


def _file_shown(argv: Argv) -> str:
    names_a_file = len(argv) > 1 and not argv[-1].startswith("-")
    return argv[-1] if program(argv) in _PAGERS and names_a_file else ""
