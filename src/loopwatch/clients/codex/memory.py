"""What the adapter stores for a Codex session."""

from typing import TypedDict

from loopwatch.clients.log_tail import Offsets


class Patch(TypedDict):
    """A patch that has started and not finished."""

    id: str | None
    batch: str | None
    digest: str
    paths: list[str]
    versions: list[list[int]]  # Each file's time and size.
    offset: int  # Where the log ended when the patch started.
    counted: bool  # It has already been reported as failed.


class AgentMemory(TypedDict, total=False):
    log_offsets: Offsets
    batch: str  # A name for the latest response.
    patch: Patch


class Memory(TypedDict, total=False):
    agents: dict[str, AgentMemory]
