"""What `log` and `stats` have in common: reading the alert history through filters."""

import os
from typing import Annotated, Any

import typer

from loopwatch.cli._output import UsageError, complain
from loopwatch.forensics.scan import parse_since
from loopwatch.forensics.wording import counted
from loopwatch.storage import folders, history

SinceOption = Annotated[str | None, typer.Option(metavar="WHEN", help="An age such as 12h or 7d, or a date.")]
ProjectOption = Annotated[str | None, typer.Option(metavar="PATH", help="A project's folder, or part of its name.")]


def read_alerts(since: str | None, project: str | None) -> list[dict[str, Any]]:
    try:
        start = parse_since(since).timestamp() if since else 0
    except ValueError:
        raise UsageError(
            f"--since takes an age such as 12h or 7d, or a date such as 2026-03-01, not {since!r}"
        ) from None
    state = folders.locate().state
    alerts, unreadable = history.read(state)
    if unreadable:
        complain(f"{os.path.join(state, history.FILE_NAME)}: passed over {counted(unreadable, 'damaged line')}")
    if project and os.path.isdir(project):
        root = folders.project_root(project)
        alerts = [alert for alert in alerts if alert["project"] == root]
    elif project:
        alerts = [alert for alert in alerts if project.casefold() in alert["project"].casefold()]
    return [alert for alert in alerts if alert["time"] >= start]
