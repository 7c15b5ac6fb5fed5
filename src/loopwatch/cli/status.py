"""`loopwatch status`: which sessions are at work, and which are stuck."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import PurePath
from typing import Annotated

import typer
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.padding import Padding
from rich.text import Text

from loopwatch.cli._history import ProjectOption, SessionOption, project_filter, start_of
from loopwatch.cli._output import JsonOption, UsageError, console, print_json
from loopwatch.cli._state import reporting_store_errors
from loopwatch.core.wording import subagent_title
from loopwatch.forensics.wording import counted, duration, one_line
from loopwatch.runtime import status_line
from loopwatch.runtime.status import IDLE, LOOPING, STOPPED, AgentStatus, SessionStatus, describe_budget, sessions
from loopwatch.storage import folders

_STYLES = {STOPPED: "bold red", LOOPING: "bold yellow", IDLE: "dim"}
_STATE_WIDTH = 9
_MOST_IDLE_SESSIONS = 10
_MOST_IDLE_SUBAGENTS = 3
_REFRESH_SECONDS = 1


def status(
    since: Annotated[str, typer.Option(metavar="WHEN", help="An age such as 12h or 7d, or a date.")] = "24h",
    project: ProjectOption = None,
    session: SessionOption = None,
    watch: Annotated[bool, typer.Option("--watch", help="Keep it up to date until Ctrl-C.")] = False,
    line: Annotated[bool, typer.Option("--line", help="Print one short line, for a status bar.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Show recent sessions and their subagents: working, looping, stopped or idle."""
    if line and (watch or as_json):
        raise UsageError("--line cannot be used with --watch or --json")
    is_in_project = project_filter(project)

    def read() -> list[SessionStatus]:
        with reporting_store_errors():
            found = sessions(folders.locate().state, time.time(), start_of(since), (session or "").strip())
        return [each for each in found if is_in_project(each["project"])]

    if line:
        print(status_line.about_one(read()) if session else status_line.about_all(read()))
    elif watch:
        with suppress(KeyboardInterrupt):
            _watch(console(), read, as_json)
    elif as_json:
        print_json({"sessions": read()})
    else:
        console().print(_view(read()))


def _watch(out: Console, read: Callable[[], list[SessionStatus]], as_json: bool) -> None:
    """A terminal is redrawn. A pipe gets a new listing, or a line of JSON, whenever something has changed."""
    if out.is_terminal and not out.is_dumb_terminal and not as_json:
        with Live(_view(read()), console=out, auto_refresh=False) as live:
            while True:
                time.sleep(_REFRESH_SECONDS)
                live.update(_view(read()), refresh=True)
    shown = None
    while True:
        if (found := read()) != shown:
            if as_json:
                print(json.dumps({"sessions": found}), flush=True)
            else:
                out.print(_view(found), "")
            shown = found
        time.sleep(_REFRESH_SECONDS)


def _view(found: list[SessionStatus]) -> RenderableType:
    if not found:
        return Text("No recent sessions. If you expected one, run `loopwatch doctor`.")
    idle = [session for session in found if session["state"] == IDLE]
    left_out = idle[_MOST_IDLE_SESSIONS:]
    parts = [part for session in found[: len(found) - len(left_out)] for part in _session_lines(session)]
    if left_out:
        parts.append(Text(f"And {counted(len(left_out), 'older idle session')}. --json lists all.", "dim"))
    return Group(*parts)


def _session_lines(session: SessionStatus) -> Iterator[RenderableType]:
    name = one_line(PurePath(session["project"]).name or session["project"])
    facts = f"  {session['client']} {one_line(session['session'][:8])}, {_activity(session)}"
    yield Text.assemble(_state(session["state"]), (name, "bold"), facts)
    subagent_loops = [agent["loop"] for agent in session["subagents"] if agent["loop"]]
    if session["stop_reason"] or session["loop"] not in subagent_loops:
        yield from _trouble(session, _STATE_WIDTH)
    if session["budgets"]:
        used = ", ".join(describe_budget(name, budget) for name, budget in session["budgets"].items())
        yield _indented(Text(f"Budgets: {one_line(used)}"), _STATE_WIDTH)
    idle = [agent for agent in session["subagents"] if agent["state"] == IDLE]
    left_out = idle[:-_MOST_IDLE_SUBAGENTS]
    for agent in session["subagents"]:
        if agent not in left_out:
            title = subagent_title(agent["agent_id"] or "", agent["name"])
            yield _indented(Text.assemble(_state(agent["state"]), f"{title}, {_activity(agent)}"), _STATE_WIDTH)
            yield from _trouble(agent, 2 * _STATE_WIDTH)
    if left_out:
        yield _indented(Text(f"And {counted(len(left_out), 'earlier subagent')}.", "dim"), _STATE_WIDTH)


def _trouble(agent: SessionStatus | AgentStatus, depth: int) -> Iterator[RenderableType]:
    if agent["stop_reason"]:
        yield _indented(Text(one_line(agent["stop_reason"])), depth)
    elif loop := agent["loop"]:
        yield _indented(Text.assemble(one_line(loop["summary"]), (f" (alert {loop['id']})", "dim")), depth)
    elif loop := agent["left_in_loop"]:
        yield _indented(Text(one_line(f"It ended in a loop: {loop['summary']} (alert {loop['id']})"), "dim"), depth)


def _state(state: str) -> Text:
    return Text.assemble((state.ljust(_STATE_WIDTH), _STYLES.get(state, "green")))


def _activity(agent: SessionStatus | AgentStatus) -> str:
    return f"{counted(agent['calls'], 'call')}, active {duration(max(time.time() - agent['last_active'], 0))} ago"


def _indented(text: Text, depth: int) -> RenderableType:
    return Padding(text, (0, 0, 0, depth), expand=False)
