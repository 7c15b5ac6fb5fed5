"""Mocha and Playwright, which number their failures. Mocha puts the title on a line below its suites."""

from collections.abc import Iterator

from loopwatch.core.causes.cause import TEST, Cause
from loopwatch.core.causes.exceptions import is_exception
from loopwatch.core.causes.javascript import STEP, thrown, title
from loopwatch.core.causes.view import View


def read(view: View) -> Iterator[tuple[int, Cause]]:
    for start, end, line in view.sections(view.lines_with("\n  0) ", "\n  00) ", shaped=True)):
        lines = [line.partition(") ")[2], *view.below(start, end)]
        error = next((index for index, below in enumerate(lines[:6]) if is_exception(below)), 0)
        if STEP in line:
            yield start, Cause(title(line.rstrip("─ ")), thrown(lines[error:]), TEST)
        elif error and lines[error - 1].endswith(":"):
            yield start, Cause(lines[error - 1][:-1], thrown(lines[error:]), TEST)
