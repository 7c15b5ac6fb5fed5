"""Writes a session as a trace that can be shared: secrets and home folders are masked, and prompts are left out."""

import json
from typing import TextIO

from loopwatch.forensics.reading import traces
from loopwatch.forensics.reading.sessions import SessionLog
from loopwatch.forensics.sharing.masking import for_sharing, masked


def write_trace(session: SessionLog, stream: TextIO) -> tuple[int, int]:
    """Write one line, a step at a time. Returns the number of steps and of characters."""
    steps = 0
    opening = {"format_version": traces.FORMAT_VERSION, "id": for_sharing(session.facts.session_id)}
    size = stream.write(json.dumps(opening).removesuffix("}") + ', "steps": [')
    for steps, event in enumerate(session.events(), 1):
        step = {name: masked(value, for_sharing) for name, value in traces.step_of(event).items()}
        size += stream.write((", " if steps > 1 else "") + json.dumps(step))
    facts = session.facts
    closing = {"agent": session.client, "agent_version": str(facts.version) or None, "model": str(facts.model) or None}
    size += stream.write("], " + json.dumps(masked(closing, for_sharing)).removeprefix("{") + "\n")
    return steps, size
