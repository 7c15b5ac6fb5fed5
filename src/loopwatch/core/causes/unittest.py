"""Python's unittest, and Django's runner, which is built on it."""

from collections.abc import Iterator

from loopwatch.core.causes.cause import TEST, Cause
from loopwatch.core.causes.exceptions import raised_in_python
from loopwatch.core.causes.view import GAP, View


def _name(description: str) -> str:
    """`test_total (shop.CartTest.test_total) (size=2)` is `CartTest.test_total (size=2)`."""
    method, _, rest = description.partition(" (")
    place, bracket, subtest = rest.partition(")")
    if not bracket or " " in method or "." not in place or not place.replace(".", "").isidentifier():
        return ""
    owner = place.removesuffix("." + method).rpartition(".")[2]
    return method if owner == "_FailedTest" else f"{owner}.{method}{subtest}"


def read(view: View) -> Iterator[tuple[int, Cause]]:
    for start, line in view.lines_with("... FAIL", "... ERROR"):
        description, _, outcome = line.strip().rpartition(" ... ")
        if outcome in ("FAIL", "ERROR") and (name := _name(description)):
            yield start, Cause(name, "", TEST)
    for start, end, line in view.sections(view.lines_with("\nFAIL: ", "\nERROR: ", "\n" + GAP, "\nRan ")):
        if name := _name(line.partition(": ")[2]):
            raised = raised_in_python(View(view.text[start - 1 : end]))
            yield start, Cause(name, raised[-1][1].detail if raised else "", TEST)
