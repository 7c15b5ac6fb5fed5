"""`bun test`, which gives the error first and the name of the test under it."""

from collections.abc import Iterator

from loopwatch.core.causes.cause import TEST, Cause
from loopwatch.core.causes.exceptions import is_exception
from loopwatch.core.causes.javascript import title, with_values
from loopwatch.core.causes.view import View


def read(view: View) -> Iterator[tuple[int, Cause]]:
    for start, line in view.lines_with("\n(fail) ", "\n✗ "):
        if line.startswith("✗") and not line.endswith("s]"):
            continue
        detail = ""
        between: list[str] = []
        for above in view.above(start):
            if above.startswith(("(fail) ", "(pass) ", "✗ ", "✓ ")):
                break
            if above.startswith("error: ") or is_exception(above):
                detail = with_values(above.removeprefix("error: "), between[::-1])
                break
            between.append(above.strip())
        yield start, Cause(title(line.partition(" ")[2]), detail, TEST)
