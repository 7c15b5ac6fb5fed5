"""Runs a command as `loopwatch run` does: signals reach all of its processes, once."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

_PASSED_ON = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGWINCH", "SIGBREAK")
_POLL_SECONDS = 1
_SECONDS_TO_END = 10


def supervise(command: list[str], environ: Mapping[str, str], must_end: Callable[[], bool], *, quiet: bool) -> int:
    """Returns the exit code, as a shell would give it. With `quiet`, the command's stdout goes to stderr."""
    process: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def pass_on(number: int, _frame: object) -> None:
        if process is None:
            early.append(number)
        else:
            _signal(process, number)

    numbers = [getattr(signal, name) for name in _PASSED_ON if hasattr(signal, name)]
    # A signal that is ignored, as under nohup, stays ignored.
    heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    handlers = {number: signal.signal(number, pass_on) for number in heeded}
    try:
        # In a session of its own, the command gets a Ctrl-C from us and not from the terminal as well.
        process = subprocess.Popen(command, env=environ, stdout=sys.stderr if quiet else None, start_new_session=True)
        for number in early:
            _signal(process, number)
        code = _wait(process, must_end)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    return 128 - code if code < 0 else code


def _wait(process: "subprocess.Popen[bytes]", must_end: Callable[[], bool]) -> int:
    asked_at = None
    while True:
        with suppress(subprocess.TimeoutExpired):
            return process.wait(_POLL_SECONDS)
        if asked_at is None and must_end():
            asked_at = time.monotonic()
            _signal(process, signal.SIGTERM)
        elif asked_at is not None and time.monotonic() > asked_at + _SECONDS_TO_END:
            _signal(process, getattr(signal, "SIGKILL", signal.SIGTERM))


def _signal(process: "subprocess.Popen[bytes]", number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform != "win32":
            os.killpg(process.pid, number)
        elif number == signal.SIGTERM:  # The console gives the command its Ctrl-C and Ctrl-Break itself.
            process.terminate()
