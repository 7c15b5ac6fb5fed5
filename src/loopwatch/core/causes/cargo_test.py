"""`cargo test`, and the panics of Rust programs."""

from collections.abc import Iterator
from itertools import takewhile

from loopwatch.core.causes.cause import EXCEPTION, TEST, Cause
from loopwatch.core.causes.view import View


def _panic(lines: list[str]) -> str:
    values = [line for line in lines[1:3] if line.startswith(("left: ", "right: "))]
    return f"{lines[0]}\n{', '.join(values)}" if len(values) == 2 else "".join(lines[:1])


def read(view: View) -> Iterator[tuple[int, Cause]]:
    for start, line in view.lines_with(" ... FAILED"):
        if line.startswith("test "):
            yield start, Cause(line[5:].partition(" ... ")[0].removesuffix(" - should panic"), "", TEST)
    for start, line in view.lines_with(" stdout ----"):
        if not line.startswith("---- "):
            continue
        first = "".join(view.below(start)[:1])
        detail = first if first.startswith(("Error: ", "note: test did not panic")) else ""
        yield start, Cause(line[5:].removesuffix(" stdout ----"), detail.partition(" at src")[0], TEST)
    for start, line in view.lines_with(" panicked at "):
        if line.startswith("thread '"):
            thread, detail = line.split("'")[1], _panic(view.below(start))
            detail = "" if detail == thread else detail  # A filter dropped the message, and kept the list of failures.
            is_test = thread not in ("main", "<unnamed>") and "-" not in thread
            yield start, Cause(thread, detail, TEST) if is_test else Cause("", detail, EXCEPTION)
    for start, _ in view.lines_with("\ntest result: FAILED"):
        for line in takewhile(lambda above: above.startswith("    ") and " " not in above.strip(), view.above(start)):
            yield start, Cause(line.strip(), "", TEST)
