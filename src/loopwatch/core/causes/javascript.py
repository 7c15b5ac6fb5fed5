"""Jest, Vitest, Bun, Mocha and Playwright. A test goes by its own title, since some views leave out its suites."""

import re
from collections.abc import Iterator

from loopwatch.core.causes.cause import TEST, Cause
from loopwatch.core.causes.exceptions import is_exception
from loopwatch.core.causes.view import View, file_name

_CROSS, _POINTER, _STEP = "\u00d7 ", "\u276f ", " \u203a "
_VALUES = ("Expected", "Received", "+ ", "- ")
_DIFF_LEGENDS = ("- Expected", "+ Received", "+ expected - actual", "+ actual - expected")
_PLACES = ("at ", _POINTER)
_DURATION = re.compile(r" [(\[]?[\d.]+ ?m?s[)\]]?$")


def title(line: str) -> str:
    return _DURATION.sub("", line).rpartition(" > ")[2].rpartition(_STEP)[2].strip()


def with_values(headline: str, lines: list[str]) -> str:
    """The headline, and under it the values that the lines give before the stack. Values cut short are left out."""
    values: list[str] = []
    for line in lines:
        if line.startswith(_PLACES) or line.lstrip("> ").partition(" |")[0].isdigit():
            return f"{headline}\n{' '.join(values)[:400]}" if values else headline
        if line.startswith(_VALUES) and not line.startswith(_DIFF_LEGENDS):
            values.append(" ".join(line.split()))
    return headline


def _detail(lines: list[str]) -> str:
    if lines and (is_exception(lines[0]) or lines[0].startswith(("expect(", "thrown: "))):
        return with_values(lines[0], lines[1:])
    return ""


def _jest(view: View) -> Iterator[tuple[int, Cause]]:
    for start, end, line in view.sections(view.lines_with("\n  ● ")):
        name, lines = title(line[4:]), view.below(start, end)
        if name == "Test suite failed to run":
            suite = "".join(view.above(start)[:1]).split()
            yield start, Cause(file_name(suite[1]) if len(suite) > 1 else "", "".join(lines[:1]), TEST)
        elif name != "Console" and any(below.startswith(("at ", "expect(")) for below in lines):
            yield start, Cause(name, with_values(lines[0], lines[1:]), TEST)
        elif _STEP in line:
            yield start, Cause(name, "", TEST)


def _vitest(view: View) -> Iterator[tuple[int, Cause]]:
    for start, line in view.lines_with("\n FAIL "):
        # Tests that failed alike are listed together, above one error.
        lines = [below for below in view.below(start) if not below.startswith("FAIL ")]
        if " > " in line:
            yield start, Cause(title(line), _detail(lines), TEST)
        elif line.endswith(" ]"):
            yield start, Cause(file_name(line[:-2].rpartition(" ")[2]), _detail(lines), TEST)


def _marked(view: View) -> Iterator[tuple[int, Cause]]:
    """The list of tests that Jest and Vitest print as they go. Biome marks its messages so too, after a blank line."""
    for start, line in view.lines_with("  ✕ ", " " + _CROSS):
        name = line.lstrip()
        is_vitest = name.startswith(_CROSS) and (" > " in name or _DURATION.search(name))
        if name.startswith("✕ ") or is_vitest:
            yield start, Cause(title(name[2:]), "", TEST)


def _bun(view: View) -> Iterator[tuple[int, Cause]]:
    """Bun gives the error first, and the test's name under it."""
    previous = 0
    for start, line in view.lines_with("\n(fail) ", "\n✗ "):
        if line.startswith("✗") and not line.endswith("s]"):
            continue
        lines = [above.strip() for above in reversed(view.above(start)[: view.text.count("\n", previous, start)])]
        errors = [index for index, above in enumerate(lines) if above.startswith("error: ") or is_exception(above)]
        detail = with_values(lines[errors[-1]][:400].removeprefix("error: "), lines[errors[-1] :]) if errors else ""
        yield start, Cause(title(line.partition(" ")[2]), detail, TEST)
        previous = start


def _numbered(view: View) -> Iterator[tuple[int, Cause]]:
    """Mocha's `1) suite`, with the title on a later line, and Playwright's `1) [browser] file title`."""
    headings = [(start, line) for start, line in view.lines_with("\n  0) ", "\n  00) ", shaped=True)]
    for start, end, line in view.sections(headings):
        lines = [line.partition(") ")[2], *view.below(start, end)]
        error = next((index for index, below in enumerate(lines[:6]) if is_exception(below)), 0)
        if _STEP in line:
            yield start, Cause(title(line.rstrip("─ ")), _detail(lines[error:]) if error else "", TEST)
        elif error and lines[error - 1].endswith(":"):
            yield start, Cause(lines[error - 1][:-1], _detail(lines[error:]), TEST)


def read(view: View) -> list[tuple[int, Cause]]:
    return [*_jest(view), *_vitest(view), *_marked(view), *_bun(view), *_numbered(view)]
