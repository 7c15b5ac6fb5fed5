"""Says whether a call failed and why, by its exit code and by what it printed."""

from typing import NamedTuple

from loopwatch.core import output
from loopwatch.core.causes import Cause, read_causes
from loopwatch.core.causes.cause import ERROR
from loopwatch.core.events import Call
from loopwatch.core.safe_text import excerpt
from loopwatch.core.traits import Traits

_SHORT_OUTPUT = 300
_CLOSING = 1_000
_ERROR_OPENINGS = ("error:", "failure:", "failed to ")
_NEVER_RAN = (
    "sibling tool call",
    "cancelled: parallel",
    "was cancelled",
    "was canceled",
    "user doesn't want",
    "user rejected",
    "rejected by user",
    "interrupted by user",
    "aborted by user",
)
_ABSENCES = ("no such", "not found", "not exist", "no matches", "no module")
_EXPECTS_AN_ERROR = (
    "should fail",
    "should error",
    "should be rejected",
    "error case",
    "error handling",
    "test invalid",
)
_GAVE_UP = ("could not", "couldn't", "cannot", "can't", "unable to", "did not", "failed to", "blocked", "refused")


class Verdict(NamedTuple):
    failed: bool = False
    passed: bool = False  # A test runner or a checker says that nothing failed.
    causes: tuple[Cause, ...] = ()  # Empty for a failure that says nothing.
    failed_count: int | None = None
    passed_count: int | None = None


_SUCCESS = Verdict()


def never_ran(call: Call) -> bool:
    """The person refused it, or the client dropped it because another call of its batch had failed."""
    if call.refused or not call.error:
        return call.refused
    opening = call.output[:100].lower()
    return not opening.startswith("exit code") and any(words in opening for words in _NEVER_RAN)


def of_tool(call: Call, *, shows_a_file: bool) -> Verdict:
    """A tool's first line is its reason. The rest may quote a file."""
    first = call.output[:1200].lstrip().partition("\n")[0]
    if call.error or (not shows_a_file and first[:12].lower().startswith(_ERROR_OPENINGS)):
        return Verdict(failed=True, causes=(Cause("", first, ERROR),) if first else ())
    return _SUCCESS


def of_output(call: Call, traits: Traits) -> Verdict:
    """For a command, or a poll that brings the output of one."""
    if not call.error and traits.looks and len(call.output) > _SHORT_OUTPUT:
        return _SUCCESS  # An error in a log that it shows is not its own.
    printed = output.body(call.output)
    reading = read_causes(printed)
    causes, shows_a_failure = reading.causes, reading.failed
    if not call.error and causes and causes[0].kind == ERROR:
        # A command that went on after a line that looks like an error has coped with it.
        closing = printed[-_CLOSING:].rpartition("\nSuccessfully ")[2]
        causes = tuple(cause for cause in causes if cause.detail[:40] in closing)
        shows_a_failure = bool(causes or reading.failed_count)
    if not shows_a_failure:
        is_an_answer = traits.searches and (traits.looks or not printed.strip())
        if not call.error or is_an_answer:
            return Verdict(passed=reading.passed)
        if last_line := printed[-_CLOSING:].strip().rpartition("\n")[2]:
            causes = (Cause("", last_line, ERROR),)
    return Verdict(True, False, causes, reading.failed_count, reading.passed_count)


def is_on_purpose(call: Call, command: str) -> bool:
    """Whether a command tests an error case: it prints its exit code, or its description says so."""
    description = str(call.input.get("description", ""))[:200].lower()
    return "$?" in command or any(words in description for words in _EXPECTS_AN_ERROR)


def is_an_absence(cause: Cause) -> bool:
    """That one thing is missing is an answer, and says nothing of the next."""
    return cause.kind == ERROR and any(words in cause.detail.lower() for words in _ABSENCES)


def gave_up(report: str) -> bool:
    """Whether a subagent's report opens by saying that it could not do its task."""
    opening = report[:_SHORT_OUTPUT].lower()
    return any(words in opening for words in _GAVE_UP)


def describe(cause: Cause) -> str:
    """The failing test and its assertion, or the error, fit to store and to show."""
    return excerpt(": ".join(filter(None, (cause.subject, cause.detail))), 200)
