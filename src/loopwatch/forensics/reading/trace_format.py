"""The trace format, as a model. Reading uses it only to explain a fault, since loading pydantic takes a while."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError


class _Part(BaseModel):
    model_config = ConfigDict(strict=True, use_attribute_docstrings=True)


class _AnyStep(_Part):
    agent_id: str | None = None
    """The subagent, or null for the main agent."""
    at: float | None = None
    """When the step ended, in seconds since the epoch."""


class TurnStep(_AnyStep):
    """A prompt starts a turn."""

    type: Literal["turn"]


class CallStep(_AnyStep):
    """A finished tool call, with Claude Code's tool names where the meaning is the same."""

    type: Literal["call"]
    tool: str
    input: dict[str, Any] = {}
    output: str | None = ""
    error: bool | None = False
    """Whether the call failed, or null if that is unknown."""
    call_id: str | None = None
    batch: str | int | None = None
    """Shared by the calls of one model response."""
    refused: bool = False
    """The call was denied or interrupted."""
    cwd: str = ""
    duration_ms: float | None = None


class TextStep(_AnyStep):
    """The model's own words."""

    type: Literal["text"]
    text: str
    channel: Literal["text", "thinking"] = "text"


class CompactStep(_AnyStep):
    """The context was compacted."""

    type: Literal["compact"]


class NotificationStep(_AnyStep):
    """A background task reported to the agent."""

    type: Literal["notification"]


TraceStep = Annotated[TurnStep | CallStep | TextStep | CompactStep | NotificationStep, Field(discriminator="type")]
_STEP: TypeAdapter[TraceStep] = TypeAdapter(TraceStep)


class Trace(_Part):
    """One run of an agent. A trace file holds one on each line. Other keys are ignored."""

    format_version: Literal[1] = 1
    id: str | int
    steps: list[TraceStep]
    source: str | None = None
    """Where the run comes from."""
    agent: str | None = None
    """The client or harness."""
    agent_version: str | None = None
    model: str | None = None
    resolved: bool | None = None
    """Whether the task was solved."""


def fault_in(step: object) -> str:
    """What is wrong with a step, in a few words."""
    try:
        _STEP.validate_python(step)
    except ValidationError as error:
        first = error.errors()[0]
        return ": ".join([*map(str, first["loc"][:2]), first["msg"][:160]])
    return "not valid"
