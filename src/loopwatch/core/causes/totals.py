"""Reads the lines in which a runner or checker sums up. It runs on green output too, so it uses no pattern."""

import itertools

from loopwatch.core.causes.view import View

CLUES = (
    "0 pass",
    "0 fail",
    "0 error",
    "0 problem",
    "0 issue",
    "\nok",
    "\npass",
    " fail 0",
    "failures",
    "success",
    "s passed",
)

_FAILED = frozenset(["fail", "failed", "failing", "failure", "failures", "error", "errors", "issue", "issues"])
_PASSED = frozenset(["pass", "passed", "passing"])
_OTHER = frozenset(
    [
        "test",
        "tests",
        "result",
        "ok",
        "total",
        "run",
        "skip",
        "skipped",
        "todo",
        "pending",
        "ignored",
        "measured",
        "filtered",
        "out",
        "finished",
        "in",
        "s",
        "ms",
        "m",
        "deselected",
        "xfailed",
        "xpassed",
        "warning",
        "warnings",
        "rerun",
        "subtests",
        "found",
        "file",
        "files",
        "checked",
        "source",
        "the",
        "same",
        "starting",
        "at",
        "problem",
        "problems",
        "completed",
        "examples",
        "example",
        "assertions",
        "runs",
        "skips",
        "expected",
        "unexpected",
        "successes",
        "info",
        "flaky",
        "generated",
        "fixed",
        "remaining",
    ]
)
_KNOWN = _FAILED | _PASSED | _OTHER
_ALL_CLEAR = (
    "All checks passed",
    "Success: no issues found",
    "BUILD SUCCESS",
    "[INFO] BUILD SUCCESS",
    "ok  \t",
    "OK (",
    "All tests passed",
)
_PUNCTUATION = bytes(byte if chr(byte).isalnum() else 32 for byte in range(128)).ljust(256)


def _failed_in(line: str) -> int | None:
    """How many failures a line of totals reports. None for any other line."""
    if line in ("OK", "PASS") or line.startswith(_ALL_CLEAR):
        return 0
    line = line.removeprefix("[ERROR]").partition(" at: ")[0].replace("expected failures", "skipped")
    words = line.lower().encode("ascii", "replace").translate(_PUNCTUATION).decode().split()
    if len(words) < 2 or not all(word in _KNOWN or word[0].isdigit() for word in words):
        return None
    if words[0] == "test" and words[1] != "result":
        return None  # "Test 3 passed" is one test, and "Test Files 1 failed" does not count tests.
    # The number stands after its word in "Failures: 2", "failures=2" and "# fail 2", and before it elsewhere.
    number_follows = "ailures:" in line or "(failures=" in line or "(errors=" in line or words[0] == "fail"
    pairs = zip(words[1:], words, strict=False) if number_follows else itertools.pairwise(words)
    counts = [(int(number), word) for number, word in pairs if number.isdigit() and len(number) < 9]
    failures = [number for number, word in counts if word in _FAILED]
    if failures:
        return sum(failures)
    return 0 if any(number and word in _PASSED for number, word in counts) else None


def read(view: View) -> tuple[int | None, int]:
    """The sum of the failures that the totals report, if there are any totals, and the offset where the last ends."""
    failed, end = None, 0
    for start, line in view.lines_with(*CLUES, "(errors=", shaped=True):
        count = _failed_in(line.lstrip()) if len(line) < 200 else None
        if count is not None:
            failed, end = (failed or 0) + count, start + len(line)
    return failed, end
