"""`go test`, which prints a test's messages under its name or, with -v, above it."""

from collections.abc import Iterator
from itertools import takewhile

from loopwatch.core.causes.cause import TEST, Cause
from loopwatch.core.causes.view import View

_BORDERS = ("--- ", "=== ", "FAIL", "PASS", "ok ")
_TESTIFY_VALUES = ("expected:", "actual  :")


def _detail(lines: list[str]) -> str:
    """The last message, since t.Log and t.Error look the same and a test logs before it fails."""
    detail = ""
    for line in takewhile(lambda line: not line.startswith(_BORDERS), lines):
        place, _, message = line.partition(": ")
        if line.startswith("panic: "):
            return line.partition(" [recovered")[0]
        if ".go:" in place and " " not in place and message:
            detail = message
        elif line.startswith("Error:  "):
            detail = message.strip()
        elif line.startswith(_TESTIFY_VALUES):
            detail += (" " if "\n" in detail else "\n") + line
    return detail


def _while_running(view: View, name: str, end: int) -> list[str]:
    start = max(view.text.rfind(f"=== {verb} {name}\n", 0, end) for verb in ("RUN  ", "CONT ", "NAME "))
    return view.below(start, end) if start >= 0 else []


def read(view: View) -> Iterator[tuple[int, Cause]]:
    marks = [(start, line.split()) for start, line in view.lines_with("--- FAIL: ")]
    failed = [(start, words[2]) for start, words in marks if len(words) > 2 and words[0] == "---"]
    parents = {name.rpartition("/")[0] for _, name in failed}
    for start, name in failed:
        detail = _detail(_while_running(view, name, start)) or _detail(view.below(start))
        if detail or name not in parents:
            yield start, Cause(name, detail, TEST)
