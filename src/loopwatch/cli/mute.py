"""`loopwatch mute`: silence a project for a while."""

import re
import time
from datetime import datetime
from typing import Annotated

import typer

from loopwatch.cli._output import JsonOption, UsageError, console, print_json
from loopwatch.cli._state import in_this_project
from loopwatch.forensics.wording import short_path
from loopwatch.storage import project
from loopwatch.storage.store import Records

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def mute(
    duration: Annotated[str, typer.Argument(help="Such as 30m, 2h or 1d.")] = "1h", as_json: JsonOption = False
) -> None:
    """Silence this project for a while. Alerts are still recorded, and a contract still holds."""
    found = re.fullmatch(r"(\d{1,4}(?:\.\d+)?) ?(s|m|h|d)(?:ec|econd|in|inute|r|our|ay)?s?", duration.strip().lower())
    if not found or not float(found[1]) or duration.lower().endswith("ms"):
        raise UsageError(f"give a time with its unit, such as 30m, 2h or 1d, not {duration!r}")
    now, seconds = time.time(), float(found[1]) * _SECONDS[found[2]]

    def silence(records: Records, root: str) -> str:
        project.mute(records, root, now, seconds)
        return root

    root = in_this_project(silence)
    if as_json:
        print_json({"project": root, "muted_until": now + seconds})
    else:
        until = datetime.fromtimestamp(now + seconds).strftime("%Y-%m-%d %H:%M")
        console().print(f"Muted {short_path(root)} until {until}. `loopwatch unmute` ends it sooner.")
