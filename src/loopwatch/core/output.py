"""Reads a tool's output: what it says with the noise masked, and whether it shows a failure."""

import re
from zlib import crc32

from loopwatch.core.hashing import encode, line_hashes
from loopwatch.core.safe_text import excerpt, strip_escapes

_EDGE = 32_000  # Characters masked at each end of a long output. Its middle is hashed as it is.
_FAILURE_TAIL = 2_000

# Every repeat is bounded, and every pattern opens with a literal or a class, which the matcher scans for quickly.
# A pattern is compiled only when the output holds one of its clues.
_NUMBER_NOISE = (
    rb"\d(?:\d{3}[-/]\d\d[-/]\d\d(?=[T ]\d\d:)"  # The date of a timestamp.
    rb"|\d?:\d\d:\d\d(?:[.,]\d{1,9})?"
    rb"|(?<=\b0)x[0-9a-fA-F]{5,16}"
    rb"|(?<=\b1)[5-9]\d{8}(?:\d{3}|\.\d{1,9})?\b"  # Seconds since the epoch.
    rb"|(?<![\w.]\d)(?:\d{0,3}m ?\d)?[\d.]{0,12} ?(?:[mnu]?s|secs?|seconds?)\b"
    rb"|(?<=[a-z][:(]\d)\d{0,5}(?:[:,]\d{1,4})?(?=[:)\s]|$)(?<!\(\d)(?<!\(\d\d)"  # file.py:12:3 and file.ts(12,3)
    rb"|(?<=ine \d)\d{0,5})"
)
_NOISE = (
    (
        (b"/tmp/", b"/T/", b"\\Temp\\"),
        rb"[/\\](?:tmp|T|Temp)[/\\](?:pytest-of-\w{1,40}.)?(?:\.?tmp[\w.]{6,12}|[\w-]{0,40}\d[\w-]{0,40}(?![\w.-]))",
    ),
    (
        (b"pid", b"PID", b"ttempt", b"etry", b"rocess ", b"(node:"),
        rb"(?:pid|PID|ttempt|etry|rocess|\(node)\W{1,3}\d{1,8}",
    ),
)
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_HEX_AS_ZERO = bytes.maketrans(b"123456789abcdef", b"0" * 15)
_HEX_ID = rb"\b(?=\d{0,63}[a-f])[0-9a-f]{8,64}(?:(?:-[0-9a-f]{4}){4}[0-9a-f]{8})?\b|\b\d{8}-[0-9a-f-]{27}"

_FAILURE_CLUES = (
    "e   assert",
    "error",
    "fail",
    "exception",
    "not found",
    "no such",
    "fatal",
    "panic",
    "denied",
    "timed out",
)
_FAILURE_LINE = (
    r"E   assert|(?:E +)?[\w.]{0,80}(?:Error|Exception)(?::|$)|(?:--- )?FAIL"
    r"|(?i:(?:\S{1,200} )?(?:error|fatal|panic)[:\[])"
    r"|npm (?:ERR!|error)|.{0,200}?(?:\b[1-9]\d{0,5} (?:failed|failing|errors?)\b|BUILD FAIL|error TS\d|: error\b"
    r"|: (?:command )?not found|: No such file|: Permission denied|syntax error|\*\*\* .{0,100}Error|TIMED OUT)"
)
_CUT_MARK = r"(?im)^.{0,20}(?:\d (?:characters|chars|lines|tokens|bytes) (?:truncated|omitted)|output truncated)"


def _mask_noise(data: bytes) -> bytes:
    if b"0" * 8 in data.translate(_HEX_AS_ZERO):
        data = re.sub(_HEX_ID, b"#", data)
    for clues, pattern in _NOISE:
        if any(clue in data for clue in clues):
            data = re.sub(pattern, b"#", data)
    return re.sub(_NUMBER_NOISE, b"#", data) if b"0" in data.translate(_DIGITS_AS_ZERO) else data


def hash_lines(output: str, *, noisy: bool) -> list[int]:
    """A hash for each line. A file's content is not `noisy`: every character of it counts."""
    middle = []
    if len(output) > 2 * _EDGE:
        middle = [crc32(encode(output[_EDGE:-_EDGE]))]
        output = output[:_EDGE] + "\n" + output[-_EDGE:]
    return line_hashes(_mask_noise(encode(strip_escapes(output))) if noisy else encode(output)) + middle


def body(output: str) -> str:
    """The output without the line that gives its exit code."""
    return output.partition("\n")[2] if output.startswith("Exit code ") else output


def failure_lines(output: str) -> list[str]:
    """The lines near the end that report a failure."""
    tail = strip_escapes(output[-_FAILURE_TAIL:])
    lowered = tail.lower()
    clues = [clue for clue in _FAILURE_CLUES if clue in lowered]
    if not clues:
        return []
    reports_failure = re.compile(_FAILURE_LINE).match
    lines = map(str.strip, tail.splitlines())
    return [line for line in lines if any(map(line.lower().__contains__, clues)) and reports_failure(line)]


def error_line(output: str, reported: list[str]) -> str:
    """The line that best says what went wrong: a named error or failed test, before a total of them."""
    telling = [line for line in reported if ": " in line or " - " in line or line.startswith("E ")]
    if telling or reported:
        return excerpt((telling or reported)[-1], 160)
    last = body(output)[-_FAILURE_TAIL:].strip().rpartition("\n")[2]
    return excerpt(last or output[:40], 160)


def is_cut(output: str) -> bool:
    """Whether the client left a part out, which may be just the part that changed."""
    if "\n[...]\n" in output:
        return True
    return ("truncated" in output or "omitted" in output) and bool(re.search(_CUT_MARK, output[: 2 * _EDGE]))
