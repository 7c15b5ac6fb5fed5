"""Runs the user's `notify_command` with the alert on stdin. It is run once, since it may have acted before failing."""

import json
import subprocess
import tempfile
from collections.abc import Mapping
from typing import Any

from loopwatch.runtime.sinks import DeliveryError
from loopwatch.storage.history import AlertRow

_MOST_ERROR_BYTES = 2000


def send(row: AlertRow, settings: Mapping[str, Any]) -> None:
    # A pipe for stderr would keep us waiting for whatever the command leaves running.
    with tempfile.TemporaryFile() as errors:
        try:
            done = subprocess.run(
                settings["notify_command"],
                shell=True,
                input=json.dumps(row).encode() + b"\n",
                stdout=subprocess.DEVNULL,
                stderr=errors,
            )
        except (OSError, ValueError) as error:
            raise DeliveryError(f"it could not be started: {error}") from None
        if done.returncode:
            errors.seek(0)
            said = errors.read(_MOST_ERROR_BYTES).decode(errors="replace").strip()
            raise DeliveryError(f"it exited with code {done.returncode}" + (f": {said}" if said else ""))
