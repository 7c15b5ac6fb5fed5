"""Runs `loopwatch` in a fork of a Python that has imported it already, since imports are most of a command's time.

Each command is still a process of its own, with its own environment, folder, streams and exit code.
"""

import atexit
import gc
import json
import os
import pkgutil
import signal
import socket
import subprocess
import sys
import tempfile
import traceback
from contextlib import suppress
from importlib import import_module

TIMEOUT_SECONDS = 300
_TEXT = {"encoding": "utf-8", "errors": "surrogateescape"}
_MOST_REQUEST_BYTES = 200_000
_LIBRARIES = ("platformdirs.unix", "typer.rich_utils")


class ForkServer:
    """Serves one command at a time, and ends when this process does."""

    def __init__(self):
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._process = subprocess.Popen([sys.executable, "-P", __file__], stdin=theirs, env={"LANG": "C.UTF-8"})
        atexit.register(self._close)

    def _close(self):
        self._socket.close()
        self._process.wait()

    def run(self, arguments, stdin, env, cwd):
        # Standard output is a pipe, as it is for a client: a child that keeps it open keeps us waiting too.
        reading, writing = os.pipe()
        with (
            tempfile.TemporaryFile("w+", **_TEXT) as given,
            tempfile.TemporaryFile("w+", **_TEXT) as errors,
            open(reading, **_TEXT) as output,
        ):
            given.write(stdin)
            given.seek(0)
            request = {"arguments": arguments, "env": {name: str(env[name]) for name in env}, "cwd": str(cwd)}
            socket.send_fds(self._socket, [json.dumps(request).encode()], [given.fileno(), writing, errors.fileno()])
            os.close(writing)
            stdout = output.read()
            code = int(self._socket.recv(16))
            errors.seek(0)
            return subprocess.CompletedProcess(arguments, code, stdout, errors.read())


def _warm_up():
    import loopwatch

    # The guard is no command, and its adapters import whole frameworks.
    for module in pkgutil.walk_packages(loopwatch.__path__, "loopwatch."):
        if not module.name.startswith("loopwatch.guard."):
            with suppress(Exception):  # The command that needs a broken module will show the error.
                import_module(module.name)
    for library in _LIBRARIES:
        import_module(library)
    # pydantic looks through every installed package for plugins when it makes its first validator.
    import_module("pydantic").TypeAdapter(int)
    gc.freeze()


def _become(request, streams):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    sys.stdin = open(0, closefd=False, **_TEXT)  # noqa: SIM115
    sys.stdout = open(1, "w", closefd=False, **_TEXT)  # noqa: SIM115
    os.environ.clear()
    os.environ.update(request["env"])
    os.chdir(request["cwd"])
    sys.argv = [import_module("loopwatch.__main__").__file__, *request["arguments"]]
    signal.alarm(TIMEOUT_SECONDS)


def _run_command(request, streams):
    """Never returns. Of the interpreter's clean-up, which is slow, only what a command can notice is done."""
    code = 1
    try:
        _become(request, streams)
        import_module("loopwatch.__main__").main()
        code = 0
    except SystemExit as leaving:
        code = leaving.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        try:
            atexit._run_exitfuncs()
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(code if isinstance(code, int) else 1)


def _serve():
    tests = socket.socket(fileno=os.dup(0))
    _warm_up()
    while True:
        request, streams, _, _ = socket.recv_fds(tests, _MOST_REQUEST_BYTES, 3)
        if not request:
            return
        if (child := os.fork()) == 0:
            tests.close()
            _run_command(json.loads(request), streams)
        for stream in streams:
            os.close(stream)
        tests.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


if __name__ == "__main__":
    _serve()
