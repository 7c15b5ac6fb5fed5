"""`loopwatch log`: past alerts."""

from datetime import datetime
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from loopwatch.cli._history import ProjectOption, SinceOption, read_alerts
from loopwatch.cli._output import JsonOption, console, print_json
from loopwatch.core.settings import LOG, STOP, WARN
from loopwatch.core.wording import subagent_title
from loopwatch.forensics.wording import one_line, short_path

_SHOWN = 20
_STYLES = {LOG: "dim", WARN: "yellow"}


def log(
    since: SinceOption = None,
    project: ProjectOption = None,
    session: Annotated[str | None, typer.Option(metavar="ID", help="A session's id, or the start of it.")] = None,
    agent: Annotated[str | None, typer.Option(metavar="ID", help="`main`, or a subagent's id or type.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help=f"The latest only. Without --json, {_SHOWN}.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Exit 1 if any of these alerts was a stop.")] = False,
    as_json: JsonOption = False,
) -> None:
    """List past alerts, each with its calls and the setting that would silence it."""
    alerts = read_alerts(since, project)
    alerts = [alert for alert in alerts if alert["session"].startswith(session or "") and _is_about(alert, agent)]
    if as_json:
        print_json(alerts[-limit:] if limit else alerts)
    else:
        out, shown = console(), alerts[-(limit or _SHOWN) :]
        for alert in shown:
            _show(out, alert)
        if len(shown) < len(alerts):
            out.print(f"The latest {len(shown)} of {len(alerts):,} alerts. --limit shows more.", style="dim")
        elif not alerts:
            out.print("No alerts match." if since or project or session or agent else "No alerts so far.")
    if check and any(alert["action"] == STOP for alert in alerts):
        raise typer.Exit(1)


def _is_about(alert: dict[str, Any], agent: str | None) -> bool:
    if not agent:
        return True
    wanted = agent.casefold()
    return (alert["agent_id"] or "main").casefold().startswith(wanted) or alert["agent_name"].casefold() == wanted


def _show(out: Console, alert: dict[str, Any]) -> None:
    def indented(text: str, depth: int = 2, style: str = "") -> None:
        out.print(Padding(Text(one_line(text), style), (0, 0, 0, depth), expand=False))

    when = datetime.fromtimestamp(alert["time"]).strftime("%Y-%m-%d %H:%M:%S")
    action = (one_line(alert["action"]), _STYLES.get(alert["action"], "red"))
    out.print(
        Text.assemble((when, "bold"), "  ", action, f"  {one_line(alert['detector'])}  {short_path(alert['project'])}")
    )
    who = subagent_title(alert["agent_id"], alert["agent_name"]) if alert["agent_id"] else "main agent"
    indented(f"{who}, {alert['client']} session {alert['session']}", style="dim")
    indented(alert["toast"].removeprefix("loopwatch: ").removeprefix(f"{who}: ") or alert["summary"])
    for call in alert["evidence"]:
        indented(f"call {call['call']}: {call['label']}", 4, "dim")
    if alert["silence"]:
        indented("To silence it, put this at the top of .loopwatch.toml:")
        for line in alert["silence"].splitlines():
            out.print(f"    {one_line(line)}", style="cyan", soft_wrap=True)
    out.print()
