"""What kind of thing a command line does."""

from typing import NamedTuple

from loopwatch.core.shell import NO_OPS, QUIET, SEARCHES, git_action, names, program, script_writes, split, writes_files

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


def _sleep_seconds(argv: list[str]) -> float:
    amount = argv[-1]
    try:
        seconds = float(amount.rstrip("smhd")) * _SECONDS.get(amount[-1:], 1)
    except ValueError:
        return 60  # A variable: trust that it is a real wait.
    return seconds / 1000 if "-milliseconds" in map(str.lower, argv) else seconds


def _polls(argv: list[str]) -> bool:
    return argv[:3] in _POLL_COMMANDS or not _POLL_WORDS.isdisjoint(argv[1:4])


def traits_of(command: str) -> Traits:
    simples = split(command)
    steps = [(program(argv), argv) for argv in (simple.argv for simple in simples)]
    sleeps = sum(_sleep_seconds(argv) for name, argv in steps if name in _SLEEPS)
    steps = [(name, argv) for name, argv in steps if name and name not in _SLEEPS and name not in _SCAFFOLDING]
    actions = [git_action(argv) if name == "git" else "" for name, argv in steps]
    others = [
        step for step, action in zip(steps, actions, strict=True) if step[0] not in QUIET and action not in _GIT_VIEWS
    ]
    writes = any(map(writes_files, simples)) or (bool(others) and script_writes(command))
    restarts = sleeps and (
        any(simple.joiner == "&" for simple in simples) or any(not _RESTARTS.isdisjoint(argv) for _, argv in others)
    )
    name, argv = steps[0] if steps else ("", [])
    return Traits(
        looks=not (others or writes),
        searches=bool(steps) and (steps[-1][0] in SEARCHES or actions[-1] in ("grep", "diff")),
        writes=writes,
        no_op=all(name in NO_OPS for name, _ in steps) and not (writes or "$" in command or "cd " in command),
        sleeps=0 if restarts else sleeps,
        polls=any(_polls(argv) for _, argv in others),
        runs_script=any(
            name.startswith(_INTERPRETERS) and "".join(argv[1:2]).endswith(_SCRIPTS) for name, argv in others
        ),
        shows=argv[-1] if name in _PAGERS and len(argv) > 1 and not argv[-1].startswith("-") else "",
    )
