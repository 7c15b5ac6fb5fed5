"""A command's result in the trace format's words, for clients that each report the exit code their own way."""

from loopwatch.core.events import Call


def exited(call: Call, output: str, code: int | None) -> Call:
    """`code` is None for a command that is still running, or whose end the client does not show."""
    if code is None:
        return call._replace(output=output, error=None)
    return call._replace(output=f"Exit code {code}\n{output}" if code else output, error=code != 0)


def exit_code(text: str) -> int | None:
    digits = text.removeprefix("-")
    return int(text) if digits.isdecimal() and len(digits) <= 10 else None
