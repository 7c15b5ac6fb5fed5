"""Starts a process for each sink that wants a hook's alerts, and is that process."""

import json
import sys
import time
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any, TypedDict

from loopwatch.runtime import detached
from loopwatch.runtime.sinks import SINKS, DeliveryError, in_use, is_chosen
from loopwatch.storage import faults
from loopwatch.storage.folders import Folders
from loopwatch.storage.history import AlertRow

RETRY_PAUSES = (1, 4, 15)  # Seconds.


class _Order(TypedDict):
    sink: str
    rows: list[AlertRow]
    settings: dict[str, Any]
    state: str  # The folder in which a failure is logged.


def start(rows: Sequence[AlertRow], settings: Mapping[str, Any], folders: Folders, environ: Mapping[str, str]) -> None:
    for sink in in_use(settings):
        if chosen := [row for row in rows if is_chosen(row, settings[SINKS[sink].choice_key])]:
            order = _Order(sink=sink, rows=chosen, settings=dict(settings), state=folders.state)
            try:
                detached.start(__name__, order, folders.config, environ)
            except OSError as error:
                faults.record_undelivered(folders.state, time.time(), sink, f"it could not be started: {error}")


def deliver(sink: str, row: AlertRow, settings: Mapping[str, Any], pauses: Sequence[float] = ()) -> str:
    """Send one alert, and again after each pause while that may help. Returns why it did not arrive, or ""."""
    try:
        import_module(f"{__package__}.{SINKS[sink].module}").send(row, settings)
    except DeliveryError as error:
        if not (error.may_pass and pauses):
            return str(error)
        time.sleep(pauses[0])
        return deliver(sink, row, settings, pauses[1:])
    except Exception as error:
        return faults.describe(error)
    return ""


def _carry_out(order: _Order) -> None:
    for row in order["rows"]:
        if reason := deliver(order["sink"], row, order["settings"], RETRY_PAUSES):
            faults.record_undelivered(order["state"], time.time(), order["sink"], reason)


if __name__ == "__main__":
    _carry_out(json.load(sys.stdin))
