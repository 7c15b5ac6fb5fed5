"""Uncaught exceptions and panics: Python, JavaScript, Java and Go."""

from collections.abc import Iterator

from loopwatch.core.causes.cause import EXCEPTION, Cause
from loopwatch.core.causes.view import GAP, MOST_CHARACTERS, View

_CHAINED = ("During handling of the above", "The above exception was")


def is_exception(line: str) -> bool:
    """Whether a line reads `KeyError: 'price'`, `Error [ERR_CODE]: ...` or the like."""
    name, colon, message = line.partition(": ")
    if name.endswith("]"):
        name = name.partition(" [")[0]
    if not name.endswith(("Error", "Exception")) or not name.replace(".", "").replace("$", "").isidentifier():
        return False
    is_source = message.endswith((",", ";", "{"))
    return (
        name.rpartition(".")[2][:1].isupper() and not is_source and (bool(colon) or name not in ("Error", "Exception"))
    )


def raised_in_python(view: View) -> list[tuple[int, str]]:
    """The line that ends each traceback, but for those that led to another."""
    raised: list[tuple[int, str]] = []
    for start, end, line in view.sections(view.lines_with("Traceback (most recent call last):", *_CHAINED)):
        if line.startswith(_CHAINED):
            del raised[-1:]
        elif line.lstrip().startswith("Traceback"):
            frame = " " * (line.index("T") + 1)
            after = view.text[start:end].split("\n")[1:]
            last = next((below for below in after if below and not below.startswith(frame)), GAP).strip()
            name = last.partition(":")[0]
            if name.replace(".", "").isidentifier() and not name.islower():
                raised.append((start, last[:MOST_CHARACTERS]))
    return raised


def read(view: View) -> Iterator[tuple[int, Cause]]:
    raised = raised_in_python(view)
    for start, line in raised:
        yield start, Cause("", line, EXCEPTION)
    if raised:
        return
    for start, line in view.lines_with("Error", "Exception", "\npanic: "):
        indented = line.startswith(" ")
        line = line.removeprefix("E  ").strip().removeprefix("Uncaught ").removeprefix("Caused by: ")
        if line.startswith("Exception in thread "):
            line = line.partition('" ')[2]
        if line.startswith("panic: "):
            yield start, Cause("", line.partition(" [recovered")[0], EXCEPTION)
        elif is_exception(line):
            following = "".join(view.below(start, start + 800)[:1])
            if following.startswith("at ") or not (indented or following.startswith(_CHAINED)):
                yield start, Cause("", line, EXCEPTION)
