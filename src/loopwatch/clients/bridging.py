"""What clients that are reached through a JavaScript bridge share. `registering/bridge.js` is the other end."""

import json

from loopwatch.clients.protocol import Hook, Reply


def answer(hook: Hook, reply: Reply) -> str:
    """The reply as it is. The bridge carries out each field in its client's way."""
    fields = {name: words for name, words in reply._asdict().items() if words}
    return json.dumps(fields) if fields else ""


def without_note(output: str) -> str:
    """A logged result, less the note that the bridge added to its end."""
    if output.endswith("</loop-guard>") and not output.startswith("<loop-guard>"):
        return output.rpartition("\n\n<loop-guard>\n")[0] or output
    return output
