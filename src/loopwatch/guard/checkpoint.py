"""A guard as JSON. This is a stored format: every later release has to read every `VERSION` that was ever written.

The config and the limits' state are the format's own, and always carry over. The engine's state has a version of its
own, which changes with the detectors. If it differs, the detectors start afresh, as they do in the hooks' store.
The limits count calls by the engine's signature, so a change to how that is made needs a migration here.
"""

import json
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from typing import Any

from loopwatch.core.engine import Engine
from loopwatch.core.state import STATE_VERSION
from loopwatch.guard.config import LoopGuardConfig
from loopwatch.guard.limits import LimitState

FORMAT, VERSION = "loopwatch-guard", 1


@dataclass(slots=True)
class EngineState:
    version: int
    totals: dict[str, int]
    agents: dict[str, dict[str, Any]]  # What `Engine.dump` gives, by agent id.

    @classmethod
    def of(cls, engine: Engine, agent_ids: tuple[str, ...]) -> "EngineState":
        totals, _ = engine.dump(None)
        return cls(STATE_VERSION, totals, {agent_id: engine.dump(agent_id)[1] for agent_id in agent_ids})

    def restore_into(self, engine: Engine) -> None:
        if self.version != STATE_VERSION:
            logging.getLogger("loopwatch").warning(
                "The checkpoint is from another release. Its limits carry over, and the detectors start afresh."
            )
            return
        try:
            for agent_id, stored in self.agents.items():
                engine.restore(self.totals, agent_id, stored)
        except (AttributeError, KeyError, TypeError) as error:
            raise ValueError(f"The checkpoint is damaged: engine: {error!r}") from error


@dataclass(slots=True)
class Checkpoint:
    config: dict[str, Any]  # The fields of a `LoopGuardConfig`, which checks them itself.
    limits: LimitState
    engine: EngineState

    @classmethod
    def of(cls, config: LoopGuardConfig, limits: LimitState, engine: EngineState) -> "Checkpoint":
        return cls(_plain(config), limits, engine)

    def read_config(self) -> LoopGuardConfig:
        try:
            return LoopGuardConfig(**self.config)
        except TypeError as error:
            raise ValueError(f"The checkpoint is damaged, or from a later release: config: {error}") from error

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, "version": VERSION} | _plain(self), separators=(",", ":"), default=_plain)

    @classmethod
    def from_json(cls, text: str | bytes) -> "Checkpoint":
        try:
            stored = json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"The checkpoint is not JSON: {error}") from error
        if not isinstance(stored, dict) or stored.get("format") != FORMAT:
            raise ValueError(f'This is not a checkpoint of a guard: it lacks "format": "{FORMAT}".')
        if stored.get("version") != VERSION:
            raise ValueError(
                f"The checkpoint has version {stored.get('version')!r}, and this release reads version {VERSION}. "
                "Upgrade loopwatch."
            )
        return _validated(stored)


def _validated(stored: dict[str, Any]) -> Checkpoint:
    from pydantic import ValidationError  # Slow to import, and most guards are never restored.

    try:
        return _validator()(stored)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        raise ValueError(f"The checkpoint is damaged: {place}: {problem['msg']}") from error


@cache
def _validator() -> Callable[[object], Checkpoint]:
    from pydantic import TypeAdapter

    return TypeAdapter(Checkpoint).validate_python


def _plain(value: Any) -> Any:
    """One level of a dataclass, or of a mapping or collection that JSON does not know, as a config may hold."""
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return dict(value) if isinstance(value, Mapping) else sorted(value)
