"""Writes a session as a trace that can be shared: secrets and home folders are masked, and prompts are left out."""

import json
import re
from pathlib import Path
from typing import Any, TextIO

from loopwatch.core.safe_text import MASK, mask_secrets
from loopwatch.forensics import traces
from loopwatch.forensics.sessions import Session

HOME = "/HOME"  # Still an absolute path, so that a replay resolves relative ones as before.

_HOMES = (
    r"(?:\b[A-Za-z]:|/mnt/[a-z]|/[a-z])[\\/]+Users[\\/]+(?:[\w.-]+(?: [\w.-]+){1,2}(?=[\\/])|[\w.-]+)",
    r"(?<![\w.-])(?:/var)?/(?:home|Users)/[\w.@-]+",
    r"(?<![\w./-])/root(?![\w.-])",
)
# Claude Code names folders after paths, with dashes for slashes.
_DASHED_HOME = re.compile(r"(?<![\w-])(?:[A-Za-z]-)?-(?:home|Users)-[\w.]+")


class Masker:
    def __init__(self) -> None:
        own = Path.home()
        homes = [rf"{re.escape(str(own))}(?![\w.-])", *_HOMES] if len(own.parts) > 2 else _HOMES
        self._homes = re.compile("|".join(homes))

    def text(self, text: str) -> str:
        return _DASHED_HOME.sub("-HOME", self._homes.sub(HOME, mask_secrets(text)))

    def value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.text(key): self._member(key, item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self.value, value))
        return self.text(value) if isinstance(value, str) else value

    def _member(self, key: str, item: Any) -> Any:
        """A value is also a secret when its key says so, as in {"password": "..."}."""
        probe = f"{key}: x"
        return MASK if isinstance(item, str | int) and mask_secrets(probe) != probe else self.value(item)


def write_trace(session: Session, stream: TextIO) -> tuple[int, int]:
    """Write one line, a step at a time. Returns the number of steps and of characters."""
    masker, steps = Masker(), 0
    opening = {"format_version": traces.FORMAT_VERSION, "id": masker.text(session.facts.session_id)}
    size = stream.write(json.dumps(opening).removesuffix("}") + ', "steps": [')
    for steps, event in enumerate(session.events(), 1):
        step = {name: masker.value(value) for name, value in traces.step_of(event).items()}
        size += stream.write((", " if steps > 1 else "") + json.dumps(step))
    facts = session.facts
    closing = {"agent": session.client, "agent_version": str(facts.version) or None, "model": str(facts.model) or None}
    size += stream.write("], " + json.dumps(masker.value(closing)).removeprefix("{") + "\n")
    return steps, size
