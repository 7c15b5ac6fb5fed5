"""The hook process. Whatever happens, it exits 0 with nothing on stderr, and prints one valid answer or nothing."""

import gc
import json
import os
import sys
import time
from collections.abc import Mapping

MOST_PAYLOAD_BYTES = 32 * 1024 * 1024
_PIPE_CHUNK = 1024 * 1024


def run(arguments: list[str]) -> None:
    try:
        gc.disable()  # The process is over before there is any garbage worth collecting.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        data = sys.stdin.buffer.read(MOST_PAYLOAD_BYTES + 1)
        while len(data) > MOST_PAYLOAD_BYTES and sys.stdin.buffer.read(_PIPE_CHUNK):
            pass  # The client would see a broken pipe otherwise.
        if answer := respond(data, arguments, os.environ):
            sys.stdout.buffer.write(answer.encode(errors="replace") + b"\n")
            sys.stdout.flush()
    finally:
        os._exit(0)  # Also skips the interpreter's clean-up, which takes as long as the work did.


def _options(arguments: list[str]) -> dict[str, str]:
    """Not argparse, which exits 2 on a flag from another release, and that blocks the user's prompt."""
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    return dict(zip(words, [*words[1:], ""], strict=False))


def respond(data: bytes, arguments: list[str], environ: Mapping[str, str]) -> str:
    # Imported here, so that a broken installation fails inside `run`'s guard.
    from loopwatch import clients
    from loopwatch.clients.protocol import Reply, UnknownPayloadError
    from loopwatch.runtime import session, transaction
    from loopwatch.storage import folders, store

    now, options, hook = time.time(), _options(arguments), None
    client = options.get("--client", clients.DEFAULT_CLIENT)
    home = folders.locate(options.get("--config-dir", ""), options.get("--state-dir", ""))
    try:
        if len(data) > MOST_PAYLOAD_BYTES:
            raise UnknownPayloadError(f"it is over {MOST_PAYLOAD_BYTES // 2**20} MB")
        payload = json.loads(data.decode("utf-8-sig", "replace"))
        if not isinstance(payload, dict):
            raise UnknownPayloadError("it is not a JSON object")
        client = clients.sender(client, payload)
        adapter = clients.load(client, "hook")
        if (hook := adapter.read(payload)) is None:
            return ""
        context = session.Context(client, adapter, home, environ, now, "--no-before-tool" in options)
        outcome = store.using(home.state, now, lambda records: transaction.handle(context, hook, records))
        if outcome is None:
            return ""
        reply = outcome.reply
        try:
            transaction.publish(outcome, home)
        except OSError as error:
            warning = _fault(error, home.state, now, client, hook.session_id if outcome.hook.can_toast else "")
            reply = reply._replace(toast=f"{reply.toast}\n{warning}".strip())
        return str(adapter.answer(outcome.hook, reply)) if any(reply) else ""
    except Exception as error:
        warning = _fault(error, home.state, now, client, hook.session_id if hook and hook.can_toast else "")
        return str(adapter.answer(hook, Reply(toast=warning))) if warning else ""


def _fault(error: Exception, folder: str, now: float, client: str, session_id: str) -> str:
    """Log a fault. Returns a toast the first time in a session, so that a dead watcher is not taken for a quiet one."""
    from loopwatch.clients.protocol import UnknownPayloadError
    from loopwatch.core.safe_text import excerpt
    from loopwatch.storage import faults

    if isinstance(error, UnknownPayloadError | json.JSONDecodeError):
        faults.record(folder, now, f"skipped a payload: {error}", client)
        return ""
    faults.record(folder, now, faults.describe(error), client)
    if session_id and faults.is_first(folder, session_id, now):
        return f"loopwatch hit a fault and may miss loops ({excerpt(str(error), 80)}). Run `loopwatch doctor`."
    return ""
