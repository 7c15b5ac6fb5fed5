"""Reads what failed from a command's output, the same however the command was spelled or filtered.

A reader is a module with `read(view)`, which gives each cause after its offset. It is imported only when the output
holds one of its clues, since a hook pays for every import.
"""

from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from typing import NamedTuple

from loopwatch.core.causes import totals
from loopwatch.core.causes.cause import Cause, Key, same_failure
from loopwatch.core.causes.view import View, view_of

__all__ = ["Cause", "Key", "Reading", "read_causes", "same_failure"]

MOST_CAUSES = 30

# Clues are sought in the view's shape: lower case, with every digit as 0.
_ERROR_CLUES = (
    "error",
    "fail",
    "fatal",
    "panic",
    "exception",
    "not found",
    "no such",
    "denied",
    "not permitted",
    "refused",
    "timed out",
    "fault",
    "cannot ",
)
_FAILURE_CLUES = (*_ERROR_CLUES, "0:0", "\ne  ", "not ok", "traceback", "undefined ref")
_MARKS = ("●", "✕", "×", "✖", "✗")  # noqa: RUF001
# These clues are sought in the text itself.
_READERS = {
    "pytest": ("\nE   ", "FAILED", "\nERROR ", "__ test", "__ Test"),
    "unittest": ("\nFAIL: ", "\nERROR: ", "... FAIL", "... ERROR"),
    "javascript": (" FAIL ", "(fail) ", "  1) ", *_MARKS),
    "node_test": ("not ok ", "✖ "),
    "go_test": ("--- FAIL: ",),
    "cargo_test": ("... FAILED", " stdout ----", " panicked at ", "\nfailures:\n"),
    "junit": ("<<< ", "\n[ERROR]   ", " FAILED\n"),
}
_DIAGNOSTIC_CLUES = (
    "0: error",
    "0: fatal",
    "0): error",
    "0 - error",
    "0:0",
    "--> ",
    "0  error",
    ":[0",
    "undefined ref",
    "undefined symbol",
    "0 error md",
)


class Reading(NamedTuple):
    causes: tuple[Cause, ...]  # In order of first appearance.
    failed_count: int | None  # The tool's own total, when it prints one.
    passed: bool  # A closing summary says that nothing failed, and no failure follows it.


_NOTHING = Reading((), None, False)


@cache
def _reader(name: str) -> Callable[[View], Iterable[tuple[int, Cause]]]:
    read: Callable[[View], Iterable[tuple[int, Cause]]] = import_module(f"{__name__}.{name}").read
    return read


def _holds(text: str, clues: tuple[str, ...]) -> bool:
    return any(map(text.__contains__, clues))


def _merged(found: list[tuple[int, Cause]]) -> tuple[Cause, ...]:
    """Each failure once. Runners name a test several times, so the mention with the fullest detail stands for all."""
    causes: list[Cause] = []
    for _, cause in sorted(found):
        for index, known in enumerate(causes):
            if known.subject != cause.subject:
                continue
            if _shortens(cause.detail, known.detail):
                break
            if _shortens(known.detail, cause.detail):
                causes[index] = cause
                break
        else:
            if len(causes) < MOST_CAUSES:
                causes.append(cause)
    return tuple(causes)


def _shortens(detail: str, fuller: str) -> bool:
    if detail.endswith("..."):
        return fuller.startswith(detail[:-3])
    return not detail or detail == fuller or fuller.startswith(detail + "\n")


def _reported(view: View) -> list[tuple[int, Cause]]:
    """The failing tests and the diagnostics. Where there are some, other errors are only logs."""
    names = [name for name, clues in _READERS.items() if _holds(view.text, clues)]
    found = [mention for name in names for mention in _reader(name)(view)]
    if _holds(view.shape, _DIAGNOSTIC_CLUES):
        found += _reader("diagnostics")(view)
    return found


def _unreported(view: View) -> list[tuple[int, Cause]]:
    """The exceptions or, failing those, the lines that look like errors."""
    if _holds(view.text, ("Error", "Exception", "Traceback", "panic")) and (found := list(_reader("exceptions")(view))):
        return found
    return list(_reader("errors")(view)) if _holds(view.shape, _ERROR_CLUES) else []


def read_causes(output: str) -> Reading:
    view = view_of(output)
    failed_count, totals_end = totals.read(view)
    all_clear = failed_count == 0
    if not _holds(view.shape, _FAILURE_CLUES) and not _holds(view.text, _MARKS):
        return _NOTHING if failed_count is None else Reading((), failed_count, all_clear)
    # Tests of error handling log errors, so only those after a clear summary count.
    found = _reported(view) or _unreported(View(view.text[totals_end:]) if all_clear else view)
    if found and all_clear:
        return Reading(_merged(found), None, False)
    return Reading(_merged(found), failed_count, all_clear)
