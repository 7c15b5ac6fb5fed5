"""`loopwatch config --test-sinks`: one made-up alert to each sink, sent at once and not recorded."""

import os
import time
from contextlib import chdir

import typer

from loopwatch.cli._output import UsageError, complain, console, print_json
from loopwatch.core.alerts import Alert
from loopwatch.core.safe_text import excerpt
from loopwatch.core.settings import WARN
from loopwatch.runtime import sinks
from loopwatch.runtime.sinks.delivery import deliver
from loopwatch.storage import folders, history, settings

_SUMMARY = "this is a test alert"
_ALERT = Alert(
    call=0,
    agent_id=None,
    detector="test",
    action=WARN,
    toast=f"loopwatch: {_SUMMARY}",
    note="",
    summary=_SUMMARY,
    repeats=1,
    loop=0,
    level=1,
    evidence=(),
    silence="",
)


def try_sinks(as_json: bool) -> None:
    home, root = folders.locate(), folders.project_root(os.getcwd())
    resolved = settings.load(home, root, os.environ)
    for problem in resolved.problems:
        complain(problem)
    if not (names := sinks.in_use(resolved.values)):
        raise UsageError(f"no sink is set in {settings.files(home, root)[0]}")
    row = history.entry(_ALERT, history.Place(client="loopwatch", project=root, session="test"), time.time())
    with chdir(home.config):  # Where a hook would run `notify_command`.
        errors = {name: excerpt(deliver(name, row, resolved.values), 300) for name in names}
    if as_json:
        print_json(
            {"sinks": [{"sink": name, "delivered": not error, "error": error} for name, error in errors.items()]}
        )
    else:
        for name, error in errors.items():
            console().print(f"{name}: {error or 'delivered'}", style="red" if error else "green")
    if any(errors.values()):
        raise typer.Exit(1)
