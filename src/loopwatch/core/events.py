"""What an agent does, in the words of the trace format. `agent_id` is None for the main agent.

Tools that mean the same everywhere have one name and one set of arguments:

    Bash, PowerShell   command
    Read               file_path, offset, limit
    Edit               file_path, old_string, new_string
    MultiEdit          file_path, edits (a list of old_string and new_string)
    Write              file_path, content
    NotebookEdit       notebook_path, cell_id, new_source, old_source
    apply_patch        input (a `*** Begin Patch` text)
    Agent              starts a subagent

Any other tool keeps its own name and arguments, by which `tools` tells its kind.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Turn(NamedTuple):
    """A prompt started a turn."""

    agent_id: str | None = None
    at: float | None = None


class Call(NamedTuple):
    """A tool call. One that has not run yet has no output."""

    tool: str
    input: Mapping[str, Any]
    output: str = ""  # A failed command's begins "Exit code N" when the code is known.
    error: bool | None = False  # None: the outcome is unknown.
    agent_id: str | None = None
    call_id: str | None = None  # A call is counted once, however often its id is seen.
    batch: str | None = None  # Shared by the calls of one model response.
    refused: bool = False  # Denied or interrupted: it counts for nothing.
    cwd: str = ""
    duration_ms: float | None = None
    at: float | None = None  # When it ended, in seconds since the epoch.
    kind: str = ""  # "shell", "read", "edit", "write" or "other", where its arguments do not tell.


class Text(NamedTuple):
    """One block of the model's own words."""

    text: str
    channel: str = "text"  # Or "thinking".
    agent_id: str | None = None
    at: float | None = None


class Compact(NamedTuple):
    """The agent's context was compacted."""

    agent_id: str | None = None
    at: float | None = None


class Notification(NamedTuple):
    """A background task reported to the agent. It starts no turn, but it is news."""

    agent_id: str | None = None
    at: float | None = None


Event = Turn | Call | Text | Compact | Notification
