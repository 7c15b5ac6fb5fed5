"""Claude Code's tool results as the model reads them, which is how hooks, logs and traces all hold them."""

from loopwatch.core.events import Call

NOTIFICATION = "<task-notification>"  # How a prompt begins when a background task sent it.

_REJECTION_TAGS = ("<tool_use_error>", "</tool_use_error>")
_REFUSAL_STARTS = (
    "The user doesn't want to",
    "[Request interrupted by user",
    "[Tool call interrupted",
    "Interrupted by user",
    "User rejected",
    "Permission to use ",
    "Permission for this ",
    "Claude requested permissions",
    "This command requires approval",
    "This Bash command contains multiple operations",
    "PreToolUse:",
    "Hook PreToolUse:",
    "Sibling tool call errored",
    "Cancelled: parallel tool call",
    "<loop-guard>",
)
_NO_OUTPUT = " completed with no output)"


def finished(call: Call) -> Call:
    """Take the client's own wrapping off a call's output, and mark the call if it was denied or interrupted."""
    output, error = call.output, call.error
    if output.startswith(_REJECTION_TAGS[0]):
        output, error = output.removeprefix(_REJECTION_TAGS[0]).removesuffix(_REJECTION_TAGS[1]), True
    elif len(output) < 80 and output.endswith(_NO_OUTPUT):
        output = ""
    refused = error is not False and (
        output.startswith(_REFUSAL_STARTS) or "[Request interrupted by user" in output[:80]
    )
    if output is call.output and not refused:
        return call
    return call._replace(output=output, error=error, refused=call.refused or refused)
