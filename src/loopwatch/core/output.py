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
    rb"\d(?:\d{3}[-/]\d\d[-/]\d\d(?=[T ]\d\d[:_-]\d)"  # The date of a timestamp.
    rb"|\d?:\d\d(?::\d\d(?:[.,]\d{1,9})?|\.\d{3})|(?<=T\d)\d[_-]\d\d[_-]\d\d(?:[_.]\d{3})?"
    rb"|(?<=\b0)x[0-9a-fA-F]{5,16}|\d{11,20}"
    rb"|(?<=\b1)[5-9]\d{8}(?:\.\d{1,9})?\b"  # Seconds since the epoch.
    rb"|(?<![\w.]\d)(?:\d{0,3}m ?\d)?[\d.]{0,12} ?(?:[mnu]?s|secs?|seconds?)\b"
    rb"|(?<=ine \d)\d{0,5})"
)
_PLACE_IN_FILE = rb"\.[a-z]{1,6}(?::\d{1,6}(?::\d{1,4})?|\(\d{1,6},\d{1,4}\))"
_NOISE = (
    (
        (b"/tmp/", b"/T/", b"\\Temp\\"),
        rb"[/\\](?:tmp|T|Temp)[/\\](?:pytest-of-\w{1,40}.)?(?:\.?tmp[\w.]{6,12}|[\w-]{0,40}\d[\w-]{0,40}(?![\w.-]))",
    ),
    (
        (b"pid", b"PID", b"ttempt", b"etry", b"rocess ", b"(node:", b"uration", b"seed", b"thread '"),
        rb"(?:pid|PID|ttempt|etry|rocess|\(node|uration(?:_?[mM]s)?|seed|thread '[^'\n]{1,99}')\W{1,3}\d[\d.]{0,20}",
    ),
    ((b"equest", b"race"), rb"(?:equest|race)[_ -]?[iI][dD]\W{1,4}[\w-]{6,64}"),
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
    "not ok",
    ": undefined",
    ": cannot ",
)
_FAILURE_LINE = (
    r"E   assert|(?:E +)?[\w.]{0,80}(?:Error|Exception)(?::|$)|(?:--- )?FAIL"
    r"|(?i:(?:\S{1,200} )?(?:error|fatal|panic)[:\[])"
    r"|npm (?:ERR!|error)|not ok \d|. fail [1-9]|\S{1,200}\d: (?:undefined|cannot )"
    r"|[^✓✔]{0,200}?(?:\b[1-9]\d{0,5} (?:failed|failing|(?:errors?|failures?)(?! [a-z]{3}))\b"
    r"|BUILD FAIL|error TS\d|: error\b"
    r"|: (?:command )?not found|: No such file|: Permission denied|syntax error|\*\*\* .{0,100}Error|TIMED OUT)"
)
_PASS_WORDS = (" passed", " passing", "\nok\n", "\npass\n")
_SUMMING_UP = ("***", "could not compile", "aborting due", "complete log", "Tests: ", "Suites: ", "task failed")
_CUT_MARK = r"(?im)^.{0,20}(?:\d (?:characters|chars|lines|tokens|bytes) (?:truncated|omitted)|output truncated)"


def _mask_noise(data: bytes, ids: bool) -> bytes:
    if ids and b"0" * 8 in data.translate(_HEX_AS_ZERO):
        data = re.sub(_HEX_ID, b"#", data)
    for clues, pattern in _NOISE:
        if any(clue in data for clue in clues):
            data = re.sub(pattern, b"#", data)
    digits = data.translate(_DIGITS_AS_ZERO)
    if b":0" in digits or b"0,0" in digits:
        data = re.sub(_PLACE_IN_FILE, b"#", data)
    return re.sub(_NUMBER_NOISE, b"#", data) if b"0" in digits else data


def hash_lines(output: str, *, noisy: bool, ids: bool) -> list[int]:
    """A hash for each line. A file's content is not `noisy`: every character of it counts.

    Hexadecimal `ids` are noise in a failure. In a success they are often the answer, such as a commit.
    """
    middle = []
    if len(output) > 2 * _EDGE:
        middle = [crc32(encode(output[_EDGE:-_EDGE]))]
        output = output[:_EDGE] + "\n" + output[-_EDGE:]
    return line_hashes(_mask_noise(encode(strip_escapes(output)), ids) if noisy else encode(output)) + middle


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


def ends_in_a_pass(output: str) -> bool:
    """Whether a test runner's closing lines say that nothing failed."""
    closing = "\n".join(output[-400:].lower().split("\n")[-7:]).replace(" 0 failed", "") + "\n"
    last_pass = max(map(closing.rfind, _PASS_WORDS))
    return last_pass >= 0 and "fail" not in closing and "error" not in closing[closing.rfind("\n", 0, last_pass) + 1 :]


def error_line(output: str, reported: list[str]) -> str:
    """The line that best says what went wrong: a named error or failed test, before a total of them."""
    telling = [line for line in reported if ": " in line or " - " in line or line.startswith("E ")]
    telling = [line for line in telling if not any(words in line for words in _SUMMING_UP)] or telling
    if telling or reported:
        return excerpt((telling or reported)[-1], 160)
    last = body(output)[-_FAILURE_TAIL:].strip().rpartition("\n")[2]
    return excerpt(last or output[:40], 160)


def is_cut(output: str) -> bool:
    """Whether the client left a part out, which may be just the part that changed."""
    if "\n[...]\n" in output:
        return True
    return ("truncated" in output or "omitted" in output) and bool(re.search(_CUT_MARK, output[: 2 * _EDGE]))
