"""`node --test`, with its TAP and spec reporters, and other programs that speak TAP."""

from collections.abc import Iterator

from loopwatch.core.causes.cause import TEST, Cause
from loopwatch.core.causes.exceptions import is_exception
from loopwatch.core.causes.view import View, file_name


def _detail(message: list[str]) -> str:
    """Both reporters give an assertion as a stock headline and some lines of values."""
    values = " ".join(" ".join(message[1:]).split()).removeprefix("+ actual - expected ")
    return "\n".join(filter(None, [*message[:1], values[:400]]))


def _tap(view: View) -> Iterator[tuple[int, Cause]]:
    for start, end, line in view.sections(view.lines_with("ok 0", shaped=True)):
        if not line.lstrip().startswith("not ok ") or "# TODO" in line:
            continue
        name = line.lstrip().removeprefix("not ok ").lstrip("0123456789").removeprefix(" -").strip()
        lines = view.below(start, end)
        if "failureType: 'subtestsFailed'" in lines:
            continue
        error = next((index for index, below in enumerate(lines) if below.startswith("error: ")), None)
        code = next((index for index, below in enumerate(lines) if below.startswith("code: ")), None)
        if error is None or code is None:
            message = []
        elif lines[error] == "error: |-":
            message = lines[error + 1 : code]
        else:
            message = [lines[error].removeprefix("error: ")[1:-1]]
        yield start, Cause(file_name(name) if name.startswith("/") else name, _detail(message), TEST)


def _spec(view: View) -> Iterator[tuple[int, Cause]]:
    suites = {line.strip()[2:] for _, line in view.lines_with("▶ ")}
    for start, end, line in view.sections(view.lines_with("✖ ")):
        name = line.strip()[2:].rpartition(" (")[0]
        if not line.endswith("ms)") or name in suites:
            continue
        lines = view.below(start, end)
        stack = next((index for index, below in enumerate(lines) if below.startswith("at ")), 1)
        message = [lines[0].partition(": ")[2], *lines[1:stack]] if lines and is_exception(lines[0]) else []
        yield start, Cause(file_name(name) if name.startswith("/") else name, _detail(message), TEST)


def read(view: View) -> list[tuple[int, Cause]]:
    # A suite is marked as failing like its tests, but has no error of its own.
    found = [*_tap(view), *_spec(view)]
    return [mention for mention in found if mention[1].detail] or found
