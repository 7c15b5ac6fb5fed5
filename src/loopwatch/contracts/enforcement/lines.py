"""Where each part of a command line runs, and which files it visibly changes."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from loopwatch.core import shell
from loopwatch.core.edits import first_text
from loopwatch.core.events import Call
from loopwatch.core.paths import normalise

_SHELLS = ("sh", "bash", "zsh", "dash", "pwsh", "powershell", "eval")
_COPIERS = ("cp", "ln", "copy-item")
_MOVERS = ("mv", "move-item")
_REMOVERS = ("rm", "rmdir", "remove-item")
_SCRIPT_FIRST = ("sed", "perl", "chmod")
_NAME_THEIR_FILES = (*_COPIERS, *_MOVERS, *_REMOVERS, *_SCRIPT_FIRST, "touch", "mkdir", "tee")
_MOST_NESTING = 3


class Step(NamedTuple):
    simple: shell.Simple
    folder: str


class Writes(NamedTuple):
    paths: list[str]
    removed: list[str]  # Those of the paths that go, with everything in them.
    unnamed: bool  # It may also change files that it does not name.


def locate(path: str, folder: str) -> str:
    return normalise(os.path.expanduser(path) if path.startswith("~/") else path, folder)


def steps(command: str, folder: str) -> list[Step]:
    found = []
    for simple in shell.split(command):
        found.append(Step(simple, folder))
        argv = simple.argv
        if shell.program(argv) in ("cd", "pushd", "popd", "set-location"):
            folder = locate(argv[-1] if len(argv) > 1 else "~/", folder)
    return found


def first_folder(call: Call, cwd: str) -> str:
    return locate(first_text(call.input, ("workdir",)) or ".", cwd)


def unwrapped(step: Step, depth: int = 0) -> Iterator[Step]:
    """A step, and those that it hands to another shell."""
    yield step
    argv = step.simple.argv
    if shell.program(argv) in _SHELLS and depth < _MOST_NESTING:
        for script in [word for word in argv[1:] if " " in word]:
            for inner in steps(script, step.folder):
                yield from unwrapped(inner, depth + 1)


def writes(step: Step) -> Writes:
    simple, folder = step
    named = [target for target in simple.targets if target not in ("$null", "NUL")]
    removed: list[str] = []
    name = shell.program(simple.argv)
    changes = shell.writes_files(simple._replace(targets=[]))
    if changes:
        operands = [word for word in simple.argv[1:] if word and not word.startswith("-")]
        if name in _COPIERS + _MOVERS and operands:
            *sources, target = operands
            removed = sources if name in _MOVERS else []
            operands = [*removed, target, *(f"{target}/{normalise(source).rpartition('/')[2]}" for source in sources)]
        elif name in _REMOVERS or (name == "git" and operands[:1] == ["rm"]):
            removed = operands
        operands = operands[1:] if name in _SCRIPT_FIRST else operands
        named += operands
        changes = not operands or name not in _NAME_THEIR_FILES
    return Writes([locate(path, folder) for path in named], [locate(path, folder) for path in removed], changes)
