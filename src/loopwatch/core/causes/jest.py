"""Jest, which lists the tests as it goes and then gives each failure under a bullet."""

from collections.abc import Iterator

from loopwatch.core.causes.cause import TEST, Cause
from loopwatch.core.causes.javascript import STEP, title, with_values
from loopwatch.core.causes.view import View, file_name


def read(view: View) -> Iterator[tuple[int, Cause]]:
    for start, line in view.lines_with("  ✕ "):
        if line.lstrip().startswith("✕ "):
            yield start, Cause(title(line.lstrip()[2:]), "", TEST)
    for start, end, line in view.sections(view.lines_with("\n  ● ")):
        name, lines = title(line[4:]), view.below(start, end)
        if name == "Test suite failed to run":
            suite = "".join(view.above(start)[:1]).split()
            yield start, Cause(file_name(suite[1]) if len(suite) > 1 else "", "".join(lines[:1]), TEST)
        elif name != "Console" and any(below.startswith(("at ", "expect(")) for below in lines):
            yield start, Cause(name, with_values(lines[0], lines[1:]), TEST)
        elif STEP in line:
            yield start, Cause(name, "", TEST)
