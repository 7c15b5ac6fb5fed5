"""Writes a session as a trace that can be shared: secrets and home folders are masked, and prompts are left out."""

import json
from collections.abc import Callable, Iterable
from typing import TextIO

from loopwatch.clients.records import Row
from loopwatch.core.events import Event
from loopwatch.forensics.reading import traces
from loopwatch.forensics.reading.sessions import SessionLog
from loopwatch.forensics.sharing.masking import without_homes
from loopwatch.forensics.sharing.stand_ins import StandIns

_IDS = ("agent_id", "call_id", "batch")  # Random, but made by the client, and no secret.


def write_trace(session: SessionLog, events: Callable[[], Iterable[Event]], stream: TextIO) -> tuple[int, int]:
    """Write one line, a step at a time. `events` is called twice. Returns the number of steps and of characters."""
    stand_ins = StandIns()
    for event in events():
        _masked_step(event, stand_ins)
    facts = session.facts
    header = {
        "format_version": traces.FORMAT_VERSION,
        "id": without_homes(facts.session_id),
        "agent": session.client,
        "agent_version": stand_ins.replace(str(facts.version)) or None,
        "model": stand_ins.replace(str(facts.model)) or None,
    }
    steps, size = 0, stream.write(json.dumps(header).removesuffix("}") + ', "steps": [')
    for steps, event in enumerate(events(), 1):
        size += stream.write((", " if steps > 1 else "") + json.dumps(_masked_step(event, stand_ins)))
    return steps, size + stream.write("]}\n")


def _masked_step(event: Event, stand_ins: StandIns) -> Row:
    return {name: value if name in _IDS else stand_ins.replace(value) for name, value in traces.step_of(event).items()}
