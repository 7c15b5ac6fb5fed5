"""Digests one call into the hashes and flags that detectors compare. It needs no state, so no lock is held."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from loopwatch.core import output
from loopwatch.core.edits import Change, changes_of, first_text, path_argument
from loopwatch.core.events import Call
from loopwatch.core.hashing import digest, word_hashes
from loopwatch.core.paths import normalise, relative
from loopwatch.core.safe_text import excerpt
from loopwatch.core.traits import Traits, traits_of

SHELL, READ, EDIT, OTHER = "shell", "read", "edit", "other"
SHELL_TOOLS = ("Bash", "PowerShell")
CAUSE = "cause:"  # Opens the pattern of a failure.
WAIT_SECONDS = 2  # A shorter pause is no wait.

_LABEL_ARGUMENTS = frozenset(("description", "explanation", "instruction", "justification", "reason", "intent"))
_SHOWN_ARGUMENTS = ("pattern", "query", "url", "file_path", "path")
_LOOK_WORDS = ("read", "search", "grep", "glob", "find", "list", "get", "fetch", "view")
_POLL_WORDS = ("output", "poll", "status", "wait", "stdin", "sleep", "monitor", "background", "read_bash")
_WAIT_ARGUMENTS = ("wait", "timeout", "delay", "yield_time", "duration", "seconds")
_NO_TRAITS = Traits()
_COMMAND_WAIT_SECONDS = 10  # A command takes a while to start, even when it does not wait.
_MOST_COMMAND = 20_000
_SKETCH_SIZE = 16
_to_json = json.JSONEncoder(sort_keys=True, default=repr).encode


class Observation(NamedTuple):
    call: Call
    tool: str  # Its name, fit to show.
    kind: str
    signature: str  # Equal for calls that ask the same.
    result: str  # Equal for outputs that differ only in noise and order. A command's includes its folder.
    lines: frozenset[int]
    sketch: list[int]  # A sample of the arguments' words, to tell how alike two calls are.
    label: str  # Short and masked: fit to store and to show.
    command: str
    traits: Traits
    paths: tuple[str, ...]
    edits: list[Change]
    failed: bool  # By its exit code or by what it printed.
    error_line: str
    cut: bool  # A failure that is not all there: cut short, or sent to a file.
    changes: bool  # A successful edit, or a command that visibly writes files.
    looks: bool  # It only shows things.
    polls: bool
    waits: bool
    no_op: bool

    @property
    def pattern(self) -> str:
        """A key for what this call met or did, which is the same in every session."""
        if self.failed and self.kind != EDIT:
            return CAUSE + digest(self.error_line)
        if self.kind == EDIT:
            return "file:" + digest(self.paths[0])
        return "call:" + self.signature

    def show(self, path: str) -> str:
        """One of its paths, fit to show."""
        return excerpt(relative(path, self.call.cwd), 100)


def _arguments_text(call: Call, command: str, paths: tuple[str, ...]) -> str:
    if command:
        return " ".join(command.split()) + " " + (first_text(call.input, ("workdir",)) or "")
    # Where a label is all that a call says, it is the argument.
    arguments = {key: value for key, value in call.input.items() if key not in _LABEL_ARGUMENTS} or dict(call.input)
    if paths and "file_path" in arguments:
        arguments["file_path"] = paths[0]
    if arguments.get("replace_all") is False:
        del arguments["replace_all"]
    return _to_json(arguments)


def _label(call: Call, command: str, paths: tuple[str, ...], writes: bool) -> str:
    if command:
        # A here-document is a file's content, which is never stored, and so is what `echo` sends to one.
        head = command[:1200]
        for mark in ("<<", "echo ", "printf ") if writes or "|" in head else ("<<",):
            if mark in head:
                head = head.partition(mark)[0] + mark + "…"
        return excerpt(head, 100)
    subject = relative(paths[0], call.cwd) if paths else first_text(call.input, _SHOWN_ARGUMENTS) or ""
    return excerpt(f"{call.tool} {subject}", 100)


def _asks_to_wait(arguments: Mapping[str, Any]) -> bool:
    if arguments.get("block") is False:
        return False
    for key, value in arguments.items():
        if isinstance(value, int | float) and any(word in key.lower() for word in _WAIT_ARGUMENTS):
            in_milliseconds = key.lower().endswith("ms") or value >= 1000
            if value is True or value >= WAIT_SECONDS * (1000 if in_milliseconds else 1):
                return True
    return arguments.get("block") is True


def _failure(call: Call, kind: str, traits: Traits) -> tuple[bool, str]:
    """Whether the call failed, and the line that says why."""
    if kind != SHELL:
        # The first line is the reason; the rest may quote the file.
        first = call.output[:1200].lstrip().partition("\n")[0]
        failed = bool(call.error) or (kind != READ and first.lower().startswith(("error:", "failure:", "failed to ")))
        return failed, excerpt(first, 160) if failed else ""
    if not call.error and traits.looks and len(call.output) > 300:
        return False, ""  # An error in a log that it shows is not its own.
    reported = output.failure_lines(call.output)
    if reported and not call.error and output.ends_in_a_pass(call.output):
        return False, ""  # Tests of error handling print errors.
    answered = traits.searches and not reported and (traits.looks or not output.body(call.output).strip())
    if reported or (call.error and not answered):
        return True, output.error_line(call.output, reported)
    return False, ""


def _kind(call: Call, command: str, edits: list[Change]) -> str:
    if command:
        return SHELL
    if edits:
        return EDIT
    return READ if call.tool == "Read" else OTHER


def _paths(call: Call, kind: str, edits: list[Change]) -> tuple[str, ...]:
    if kind in (READ, OTHER) and (path := path_argument(call.input)):
        return (normalise(path, call.cwd),)
    return tuple(dict.fromkeys(change.path for change in edits))


def _output_lines(call: Call, kind: str, traits: Traits, failed: bool) -> list[int]:
    shows_files = not failed and (kind in (READ, EDIT) or traits.looks)
    text = output.body(call.output) if kind == SHELL else call.output
    return output.hash_lines(text, noisy=not shows_files, ids=failed)


def _result(call: Call, kind: str, lines: list[int], failed: bool) -> str:
    result = f"{sum(lines):x}.{len(lines)}{'!' if failed else ''}"
    if kind != SHELL:
        return result
    exit_code = "" if lines else call.output[10:16].partition("\n")[0]
    return result + exit_code + digest(call.cwd)[:4]


def _sketch(call: Call, arguments: str) -> list[int]:
    words = word_hashes(arguments[:600]) - word_hashes(" ".join(call.input))
    return [word & 0xFFFF for word in sorted(words)[:_SKETCH_SIZE]]


def _is_named_for(call: Call, words: tuple[str, ...]) -> bool:
    name = call.tool.lower()
    return any(word in name for word in words)


def _waits(call: Call, kind: str, traits: Traits, polls: bool) -> bool:
    if traits.sleeps >= WAIT_SECONDS:
        return True
    if not polls:
        return False
    seconds = (call.duration_ms or 0) / 1000
    if kind == SHELL:
        return seconds >= _COMMAND_WAIT_SECONDS
    return seconds >= WAIT_SECONDS or _asks_to_wait(call.input)


def observe(call: Call) -> Observation:
    command = (first_text(call.input, ("command",)) or "") if call.tool in SHELL_TOOLS else ""
    traits = traits_of(command[:_MOST_COMMAND]) if command else _NO_TRAITS
    edits = [] if command else changes_of(call.tool, call.input, call.cwd)
    kind = _kind(call, command, edits)
    paths = _paths(call, kind, edits)
    arguments = _arguments_text(call, command, paths)
    failed, error_line = _failure(call, kind, traits)
    lines = _output_lines(call, kind, traits, failed)
    polls = traits.polls or (kind == OTHER and _is_named_for(call, _POLL_WORDS))
    return Observation(
        call=call,
        tool=call.tool[:60] if call.tool.isalpha() else excerpt(call.tool, 60),
        kind=kind,
        signature=digest(f"{call.tool} {arguments}"),
        result=_result(call, kind, lines, failed),
        lines=frozenset(lines),
        sketch=_sketch(call, arguments),
        label=_label(call, command, paths if kind != OTHER else (), traits.writes),
        command=command,
        traits=traits,
        paths=paths,
        edits=edits,
        failed=failed,
        error_line=error_line,
        cut=failed and (not lines or output.is_cut(call.output)),
        changes=traits.writes or (kind == EDIT and not failed),
        looks=traits.looks or (kind in (READ, OTHER) and _is_named_for(call, _LOOK_WORDS)),
        polls=polls,
        waits=_waits(call, kind, traits, polls),
        no_op=traits.no_op and traits.sleeps < WAIT_SECONDS,
    )
