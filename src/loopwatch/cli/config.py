"""`loopwatch config`: each setting, and where it came from."""

import json
import os
from datetime import datetime
from typing import Annotated, Any

import typer
from rich.table import Table

from loopwatch.cli._output import JsonOption, complain, console, print_json
from loopwatch.cli._state import in_this_project
from loopwatch.core.safe_text import MASK, mask_secrets
from loopwatch.core.settings import SETTINGS, is_secret
from loopwatch.forensics.wording import one_line, short_path
from loopwatch.storage import folders, project, settings
from loopwatch.storage.store import Records

_DEFAULT = "default"


def config(
    schema: Annotated[bool, typer.Option("--schema", help="Print the JSON Schema of a settings file.")] = False,
    test_sinks: Annotated[bool, typer.Option("--test-sinks", help="Send a test alert to each sink.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Show each setting for this project, and where it came from."""
    if schema:
        from loopwatch.storage.settings_check import schema as settings_schema

        print_json(settings_schema())
        return
    if test_sinks:
        from loopwatch.cli._sink_test import try_sinks

        try_sinks(as_json)
        return
    report = in_this_project(_report)
    if as_json:
        print_json(report)
    else:
        _show(report)


def _report(records: Records, root: str) -> dict[str, Any]:
    home = folders.locate()
    resolved = settings.load(home, root, os.environ, records)
    listed = {}
    for key, value in resolved.values.items():
        source = resolved.sources.get(key, _DEFAULT)
        if source == settings.ENVIRONMENT:
            source = folders.VARIABLE_PREFIX + key.replace(".", "_").upper()
        shown = MASK if is_secret(key) and value else value
        listed[key] = {"value": shown, "source": source, "meaning": SETTINGS[key].meaning}
    return {
        "files": dict(zip(("user", "project"), settings.files(home, root), strict=True)),
        "state": home.state,
        "muted_until": project.muted_until(records, root),
        "settings": listed,
        "problems": resolved.problems,
    }


def _show(report: dict[str, Any]) -> None:
    out = console()
    owners = {path: f"{owner} file" for owner, path in report["files"].items()}
    table = Table(box=None, pad_edge=False)
    for heading in ("Setting", "Value", "From"):
        table.add_column(heading, overflow="fold")
    for key, setting in report["settings"].items():
        is_default = setting["source"] == _DEFAULT
        if not (is_default and key.endswith(".mode")):
            value = one_line(mask_secrets(json.dumps(setting["value"], ensure_ascii=False)))
            table.add_row(
                key, value, owners.get(setting["source"], setting["source"]), style="" if is_default else "bold cyan"
            )
    out.print(table)
    out.print("\nEach detector can also have a `mode` of its own.\n")
    for path, owner in owners.items():
        out.print(
            f"{owner.capitalize()}: {short_path(path)}{'' if os.path.exists(path) else ' (none yet)'}", soft_wrap=True
        )
    out.print(f"State and history: {short_path(report['state'])}", soft_wrap=True)
    if report["muted_until"]:
        out.print(f"Muted until {datetime.fromtimestamp(report['muted_until']):%Y-%m-%d %H:%M}.", style="yellow")
    for problem in report["problems"]:
        complain(problem)
