"""The general rule, for tools that have no reader: lines that report an error, and do not merely mention one."""

import re
from collections.abc import Iterator

from loopwatch.core.causes.cause import ERROR, Cause
from loopwatch.core.causes.view import View

_LEVELS = ("error", "fatal", "fail")
_REFUSALS = (
    "command not found",
    ": not found",
    "no such file",
    "permission denied",
    "operation not permitted",
    "connection refused",
    "segmentation fault",
    "syntax error",
    "timed out",
    ": cannot ",
    ": failed to ",
)
_SUMMING_UP = (
    "could not compile",
    "aborting due",
    "complete log",
    "task failed",
    "to rerun pass",
    "exited with code",
    "exit code",
    "exit status",
    "npm error code",
    "lifecycle",
    "[build failed]",
)
_LOG_PREFIX = re.compile(r"[\[\d][-\d:/.,TZ+ \]]{7,40}")
_LABELLED = re.compile(
    r"(?:[\w./()-]{1,80}: )?(?:(?:[Ee]rror|[Ff]atal|fatal error)(?:\[\w+\])?:"
    r"|\[?(?:ERROR|FATAL|FAIL(?:ED)?)\b[]:]?|npm (?:error|ERR!)) +\S"
)


def _is_refusal(line: str, lowered: str) -> bool:
    """Whether a program says `name: ...: reason`, as the shell and most Unix tools do."""
    if line.startswith("Segmentation fault"):
        return True
    speaker, colon, _ = line.partition(": ")
    is_quoted = not (line[0].isalpha() or line[0] in "./(") or speaker.lower() in ("warning", "note", "hint")
    is_match = "." in speaker and speaker.partition(":")[2][:1].isdigit()  # grep's `file.py:12:`
    return bool(colon) and not is_quoted and not is_match and any(map(lowered.__contains__, _REFUSALS))


def read(view: View) -> Iterator[tuple[int, Cause]]:
    for start, line in view.lines_with(*_LEVELS, "npm err!", *_REFUSALS, shaped=True):
        if prefix := _LOG_PREFIX.match(line):
            line = line[prefix.end() :]
        lowered = line.lower()
        if not line or line.endswith((",", ";", "{")) or any(map(lowered.__contains__, _SUMMING_UP)):
            continue
        if _LABELLED.match(line) or _is_refusal(line, lowered):
            yield start, Cause("", line, ERROR)
