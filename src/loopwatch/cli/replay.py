"""`loopwatch replay`: what the hooks would have said."""

from pathlib import Path
from typing import Annotated

import typer
from rich.text import Text

from loopwatch.cli._output import JsonOption, console, print_json
from loopwatch.cli._sessions import Reading
from loopwatch.core.alerts import Alert
from loopwatch.core.engine import Engine
from loopwatch.core.safe_text import excerpt
from loopwatch.forensics.sessions import Run, Session
from loopwatch.forensics.settings import root_of
from loopwatch.forensics.wording import counted

_JSON_FIELDS = ("call", "agent_id", "detector", "action", "toast", "note")


def replay(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Traces or session logs, or their folders.")],
    as_json: JsonOption = False,
) -> None:
    """Show the alerts that traces or session logs would have raised. No live state is touched."""
    reading = Reading()
    runs = alerted = calls = 0
    for session in reading.sessions(files):
        watch = Engine(settings=reading.settings.at(session.facts.cwd), root=root_of(session.facts.cwd))
        alerts = list(filter(None, map(watch.feed, session.events())))
        runs, alerted, calls = runs + 1, alerted + bool(alerts), calls + watch.calls
        if as_json:
            listed = [{name: getattr(alert, name) for name in _JSON_FIELDS} for alert in alerts]
            run_id = session.id if isinstance(session, Run) else session.facts.session_id
            print_json({"id": run_id, "alerts": listed}, indent=None)
        elif alerts:
            _show(session, watch.calls, alerts)
    if runs and not as_json:
        outcome = f"alerts in {alerted:,}" if alerted else "no alerts"
        console().print(f"Replayed {counted(runs, 'run')} with {counted(calls, 'call')}: {outcome}.")
    reading.close()


def _show(session: Session, calls: int, alerts: list[Alert]) -> None:
    out = console()
    name = session.facts.session_id if isinstance(session, Run) else str(session.path)
    out.print(Text.assemble((excerpt(name, 400), "bold"), (f"  {counted(calls, 'call')}", "dim")), soft_wrap=True)
    for alert in alerts:
        agent = f", subagent {excerpt(alert.agent_id, 40)}" if alert.agent_id else ""
        style = "red" if alert.action in ("deny", "stop") else "yellow"
        out.print(
            Text.assemble(f"  call {alert.call}{agent}: ", (alert.action, style), (f" ({alert.detector})", "dim"))
        )
        out.print(f"    {alert.toast or alert.summary}", soft_wrap=True)
    out.print()
