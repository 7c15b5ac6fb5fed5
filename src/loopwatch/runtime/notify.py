"""Starts the user's `notify_command`, and does not wait for it."""

import json
import subprocess
import tempfile
from typing import Any


def send(command: str, row: dict[str, Any], folder: str) -> None:
    # A file cannot fill up as a pipe can, and a child that kept our stdout would keep the client waiting.
    with tempfile.TemporaryFile() as message:
        message.write(json.dumps(row).encode() + b"\n")
        message.seek(0)
        subprocess.Popen(
            command,
            shell=True,
            cwd=folder,  # Never the project, whose files are not trusted.
            stdin=message,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
