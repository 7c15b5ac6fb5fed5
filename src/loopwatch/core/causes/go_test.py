"""`go test`, which prints a test's messages under its name or, with -v, above it."""

from collections.abc import Iterator

from loopwatch.core.causes.cause import TEST, Cause
from loopwatch.core.causes.view import View

_BORDERS = ("--- ", "=== ", "FAIL", "PASS", "ok ")
_TESTIFY_VALUES = ("expected:", "actual  :")
_COMPLAINTS = ("want", "expect", "got", "should", "must", "fail", "error", "mismatch", "missing")


def _is_inside(line: str) -> bool:
    return not line.startswith(_BORDERS)


def _details(lines: list[str]) -> list[str]:
    """t.Log and t.Error print alike. So these are the messages worded as complaints, or else the very last one."""
    complaints: list[str] = []
    others: list[str] = []
    for line in lines:
        if not _is_inside(line):
            return complaints or others[-1:]
        place, _, message = line.partition(": ")
        if line.startswith("panic: "):
            return [line.partition(" [recovered")[0]]
        if ".go:" in place and " " not in place and message:
            if any(map(message.lower().__contains__, _COMPLAINTS)):
                complaints.append(message)
            else:
                others.append(message)
        elif line.startswith("Error:  "):
            complaints.append(message.strip())
        elif line.startswith(_TESTIFY_VALUES) and complaints:
            complaints[-1] += " " + " ".join(line.split())
    return complaints


def _while_running(view: View, name: str, end: int) -> list[str]:
    start = max(view.text.rfind(f"=== {verb} {name}\n", 0, end) for verb in ("RUN  ", "CONT ", "NAME "))
    if start >= 0:
        return [line[:400].strip() for line in view.text[start:end].split("\n")[1:][-200:]]
    # The view may start inside this test.
    lines = [line.strip() for line in reversed(view.above(end))]
    return lines if all(map(_is_inside, lines)) else []


def read(view: View) -> Iterator[tuple[int, Cause]]:
    marks = [(start, line.split()) for start, line in view.lines_with("--- FAIL: ")]
    failed = [(start, words[2]) for start, words in marks if len(words) > 2 and words[0] == "---"]
    parents = {name.rpartition("/")[0] for _, name in failed}
    for start, name in failed:
        details = _details(view.below(start))
        if not details and name not in parents and f" {name}/" not in view.text:
            details = _details([*_while_running(view, name, start), "--- FAIL"]) or [""]
        for index, detail in enumerate(details):
            yield start + index, Cause(name, detail, TEST)
