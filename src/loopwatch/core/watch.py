"""The public class: the engine, behind the three calls that a simple program needs."""

from collections.abc import Mapping
from typing import Any

from loopwatch.core.alerts import Nudge
from loopwatch.core.engine import Engine
from loopwatch.core.events import Call, Turn
from loopwatch.core.observation import observe
from loopwatch.core.settings import LOG


class LoopWatch(Engine):
    """Watches one session: its main agent, and each subagent apart. Not safe to share between threads.

    The methods that it inherits serve the rest of the package, and are not part of the public API.
    """

    def __init__(
        self, fail_limit: int = 3, edit_limit: int = 3, *, settings: Mapping[str, Any] | None = None, root: str = ""
    ) -> None:
        """`settings` are keys of the settings file, and win over the limits. `ignore_paths` start at `root`."""
        super().__init__({"fail_limit": fail_limit, "edit_limit": edit_limit, **(settings or {})}, root)

    def start_turn(self, agent_id: str | None = None) -> None:
        """A prompt starts a turn, which clears that agent's counts and no other's."""
        self.feed(Turn(agent_id))

    def command(self, command: str, failed: bool, output: str = "", agent_id: str | None = None) -> Nudge | None:
        """A shell command finished. With its `output`, a failure that changed counts as progress."""
        return self._nudge(Call("Bash", {"command": command}, output, failed, agent_id))

    def edit(
        self, path: str, old: str | None, new: str, agent_id: str | None = None, *, failed: bool = False
    ) -> Nudge | None:
        """`old` was replaced by `new` in a file; `old` is None when the whole file was written."""
        if old is None:
            return self._nudge(Call("Write", {"file_path": path, "content": new}, "", failed, agent_id))
        return self._nudge(
            Call("Edit", {"file_path": path, "old_string": old, "new_string": new}, "", failed, agent_id)
        )

    def _nudge(self, call: Call) -> Nudge | None:
        alert = self.take(observe(call))
        return Nudge(alert.toast, alert.note) if alert and alert.action != LOG else None
