"""Pairs the calls in a Codex log with their results, so that they come out as the hooks would have seen them.

A command that outlasts its call is reported when a poll sees it end. In code mode the model calls only `exec`, with
a script: the calls that the script makes are reported in its place.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from loopwatch.clients.codex import tools
from loopwatch.clients.records import Row, answered, arguments
from loopwatch.clients.shell_result import exited
from loopwatch.core.events import Call

SCRIPT = "exec"

_POLLS = {"write_stdin": "session_id", "wait": "cell_id"}
_STILL_RUNNING = re.compile(r"^(?:Process running with session ID|Script running with cell ID) (\w+)", re.MULTILINE)
_REJECTED = ("unsupported call", "failed to parse", "exec_command failed", "write_stdin failed", "execution error")
_PATCH_IN_SCRIPT = re.compile(r"\*\*\* Begin Patch.*?\*\*\* End Patch", re.DOTALL)
_PATCH_VERBS = {"add": "Add", "delete": "Delete"}
_MOST_OUTPUT = 200_000


class Calls:
    def __init__(self, waiting: dict[str, Call]) -> None:
        self._waiting = waiting
        self._running: dict[tuple[str, str], Call] = {}  # By the argument with which a poll names them.
        self._idle_scripts: list[Call] = []  # Ended with no call of their own so far.
        self._script: Call | None = None
        self._busy_scripts: set[str | None] = set()

    def asked(self, call: Call) -> None:
        if call.tool == SCRIPT:
            self._script = call

    def result(self, call_id: str, text: str, at: float | None) -> Iterator[Call]:
        if (call := self._waiting.pop(call_id, None)) is None:
            return
        running = _STILL_RUNNING.search(text[:200].partition("Output:")[0])
        done = _finished(answered(call, text, call.error, at))
        key = _POLLS.get(call.tool, "")
        handle = key, str(call.input.get(key))
        if origin := self._running.pop(handle, None):
            yield done._replace(error=False)
            if running:
                self._running[handle] = origin._replace(output=(origin.output + done.output)[-_MOST_OUTPUT:], at=at)
            else:
                yield from self._ended(_joined(origin, done))
        elif running and not key:
            self._running["cell_id" if call.tool == SCRIPT else "session_id", running[1]] = done
        else:
            yield from self._ended(done)

    def item(self, item: Row, at: float | None) -> Iterator[Call]:
        """The client's own record of a command, patch or MCP call. Only a script's calls have no other."""
        call_id = item.get("id") or item["call_id"]
        if own := self._waiting.get(call_id):
            if item.get("status") == "declined":
                self._waiting[call_id] = own._replace(refused=True)
            elif _is_failed_mcp_call(item):
                self._waiting[call_id] = own._replace(error=True)
            return
        for handle, origin in self._running.items():
            if origin.call_id == call_id:
                self._running[handle] = origin._replace(error=bool(item.get("exit_code")))
                return
        if self._script and not str(item.get("source")).startswith(("user", "unified_exec_interaction")):
            self._busy_scripts.add(self._script.call_id)
            script = self._script
            call = _inner_call(item)._replace(agent_id=script.agent_id, call_id=call_id, batch=script.batch)
            yield call._replace(cwd=script.cwd, at=at, refused=item.get("status") == "declined")

    def settle(self) -> Iterator[Call]:
        """Before the next response: a script that made no call is one itself."""
        idle, self._idle_scripts = self._idle_scripts, []
        return (script for script in idle if script.call_id not in self._busy_scripts)

    def end_turn(self) -> Iterator[Call]:
        running, self._running = self._running, {}
        for call in running.values():
            yield from self._ended(call._replace(at=None))
        yield from self.settle()

    def _ended(self, call: Call) -> Iterator[Call]:
        if call.tool != SCRIPT:
            yield call
        elif not call.error:
            self._idle_scripts.append(call)
        elif call.output.startswith(tools.PATCH) and (patch := _PATCH_IN_SCRIPT.search(call.input.get("input", ""))):
            # A patch that does not apply leaves no record of its own.
            yield call._replace(tool=tools.PATCH, input={"input": patch[0].replace("\\n", "\n")})
        else:
            yield call


def _finished(call: Call) -> Call:
    text = call.output
    if text.startswith("Script "):
        output = text.partition("Output:\n")[2]
        if not text.startswith("Script failed"):
            return call._replace(output=output)
        return tools.finished(call._replace(output=output.rpartition("Script error:\n")[2], error=True))
    if text.startswith('{"output":'):  # Before 2026.
        with suppress(ValueError, LookupError, TypeError):
            wrapped = json.loads(text)
            return exited(call, wrapped["output"], wrapped["metadata"]["exit_code"])
    done = tools.finished(call)
    # A command that ran always has a header.
    never_ran = text.startswith(_REJECTED) or (
        call.tool == "Bash" and text.startswith(("patch rejected", "apply_patch"))
    )
    return done._replace(error=True if never_ran else done.error, refused=done.refused or call.refused)


def _joined(origin: Call, last_poll: Call) -> Call:
    """A long command with all of its output, and the exit code that the last poll brought."""
    output = origin.output + last_poll.output
    if last_poll.error and last_poll.output.startswith("Exit code "):
        code, _, rest = last_poll.output.partition("\n")
        output = f"{code}\n{origin.output}{rest}"
    return origin._replace(output=output, error=last_poll.error, refused=last_poll.refused, at=last_poll.at)


def _is_failed_mcp_call(item: Row) -> bool:
    result = item.get("result") or {}
    return bool(item.get("error") or "Err" in result or (result.get("Ok") or result).get("isError"))


def _inner_call(item: Row) -> Call:
    if "command" in item:
        output = item.get("aggregated_output") or ""
        return exited(tools.started("shell", item), output, item.get("exit_code"))
    if "changes" in item:
        failed = item.get("status") == "failed" or item.get("success") is False
        output = (item.get("stdout") or "") + (item.get("stderr") or "")
        return Call(tools.PATCH, {"input": _patch_of(item["changes"])}, output, failed)
    asked = item.get("invocation", item)
    output = json.dumps(item.get("result") or item.get("error"), indent=0)
    return Call(
        f"mcp__{asked['server']}__{asked['tool']}", arguments(asked.get("arguments")), output, _is_failed_mcp_call(item)
    )


def _patch_of(changes: Row) -> str:
    lines = ["*** Begin Patch"]
    for path, change in changes.items():
        lines.append(f"*** {_PATCH_VERBS.get(change.get('type'), 'Update')} File: {path}")
        if "unified_diff" in change:
            lines += change["unified_diff"].splitlines()
        elif change.get("type") == "add":
            lines += ["+" + line for line in change.get("content", "").splitlines()]
    return "\n".join([*lines, "*** End Patch"])
