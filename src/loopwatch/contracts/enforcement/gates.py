"""Finds the gate, if any, that a call has to pass."""

from typing import Any

from loopwatch.contracts.enforcement import lines
from loopwatch.core import paths, shell
from loopwatch.core.edits import first_text
from loopwatch.core.observation import EDIT, Observation

# Programs whose arguments name another program to run.
_RUNNERS = frozenset(
    "sudo doas env xargs timeout nice watch find ssh docker sh bash zsh source . node npx npm pnpm yarn bunx "  # noqa: SIM905
    "python python3 py uv uvx pipx poetry pipenv bundle".split()
)


def holding(terms: dict[str, Any], seen: Observation) -> str:
    """The gate's name and reason, or ""."""
    command = first_text(seen.call.input, ("command",)) or ""  # Other tools than the shell's run commands too.
    outer = lines.steps(command, lines.first_folder(seen.call, seen.call.cwd))
    steps = [inner for step in outer for inner in lines.unwrapped(step)]
    effects = [lines.writes(step) for step in steps]
    changed = list(seen.paths) if seen.kind == EDIT else [path for effect in effects for path in effect.paths]
    removed = [path for effect in effects for path in effect.removed]
    for gate in terms["gates"]:
        if (
            any(_fits(seen.call.tool.lower(), glob) for glob in gate["tools"])
            or any(_runs(step.simple, pattern) for pattern in gate["commands"] for step in steps)
            or any(covers(gate["paths"], path, terms["root"]) for path in changed)
            or any(_holds(path, glob, terms["root"]) for glob in gate["paths"] for path in removed)
        ):
            return str(gate["shown"])
    return ""


def covers(globs: list[tuple[str, str]], path: str, root: str) -> bool:
    """Each glob comes with a piece of its own text, which rules most paths out before a pattern is compiled."""
    likely = [glob for glob, clue in globs if clue in path.lower()]
    return bool(likely) and paths.matches(path, likely, root)


def _holds(folder: str, glob: tuple[str, str], root: str) -> bool:
    return (paths.normalise(glob[0], root) + "/").startswith(folder.rstrip("/") + "/")


def _fits(word: str, glob: str) -> bool:
    if not any(mark in glob for mark in "*?["):
        return word == glob
    from fnmatch import fnmatchcase

    return fnmatchcase(word, glob)


def _program(word: str) -> str:
    return shell.program([word.replace("\\", "/")]).removesuffix(".exe")


def _runs(simple: shell.Simple, pattern: list[str]) -> bool:
    words = simple.words
    first = len(words) - len(simple.argv)
    is_run_by_another = any(_program(word) in _RUNNERS for word in words[: first + 1])
    starts = range(min(len(words), 50 if is_run_by_another else first + 1))
    wanted = _program(pattern[0])
    return any(_fits(_program(words[at]), wanted) and _has_arguments(words[at + 1 :], pattern[1:]) for at in starts)


def _has_arguments(arguments: list[str], pattern: list[str]) -> bool:
    """A pattern's options may stand anywhere. Its other words come first, but for options and their values."""
    if not all(_has_option(arguments, word) for word in pattern if word.startswith("-")):
        return False
    wanted = [word for word in pattern if not word.startswith("-")]
    for previous, word in zip(["", *arguments], arguments, strict=False):
        if wanted and _fits(word, wanted[0]):
            del wanted[0]
        elif not word.startswith("-") and not previous.startswith("-"):
            break
    return all(word == "*" for word in wanted)


def _has_option(arguments: list[str], option: str) -> bool:
    if any(_fits(word, option) or word.startswith(f"{option}=") for word in arguments):
        return True
    letters = "".join(word for word in arguments if word.startswith("-") and word[1:].isalpha())
    return option[1:].isalpha() and set(option) <= set(letters)  # -rf is also -fr, and -r -f.
