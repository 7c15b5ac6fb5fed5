"""Vitest, which lists the failing tests as it goes and then gives each under FAIL."""

from collections.abc import Iterator

from loopwatch.core.causes.cause import TEST, Cause
from loopwatch.core.causes.javascript import POINTER, thrown, title, without_duration
from loopwatch.core.causes.view import MOST_CHARACTERS, View, file_name

_CROSS = "\u00d7 "


def read(view: View) -> Iterator[tuple[int, Cause]]:
    for start, line in view.lines_with(" " + _CROSS, "   " + POINTER):
        listed = line.lstrip()
        is_timed_cross = listed.startswith(_CROSS) and without_duration(listed) != listed
        if is_timed_cross or (listed.startswith((_CROSS, POINTER)) and " > " in listed):
            # The list leaves out the exception's type, which only an assertion's wording gives away.
            message = "".join(view.below(start, start + 2 * MOST_CHARACTERS)[:1])
            detail = f"AssertionError: {message[2:]}" if message.startswith("→ expected ") else ""
            yield start, Cause(title(listed[2:]), detail[:MOST_CHARACTERS], TEST)
    for start, line in view.lines_with("\n FAIL "):
        # Tests that failed alike are named together, above one error.
        detail = thrown([below for below in view.below(start) if not below.startswith("FAIL ")])
        if " > " in line:
            yield start, Cause(title(line), detail, TEST)
        elif line.endswith(" ]"):
            yield start, Cause(file_name(line[:-2].rpartition(" ")[2]), detail, TEST)
