"""The settings that the hooks would use for a session."""

import os
from collections.abc import Mapping
from typing import Any

from loopwatch.runtime import folders, settings


class Settings:
    """Looks settings up by a session's folder, and keeps what was wrong with them. It writes nothing."""

    def __init__(self) -> None:
        self.problems: dict[str, None] = {}
        self._by_folder: dict[str, Mapping[str, Any]] = {}

    def at(self, cwd: str) -> Mapping[str, Any]:
        """A trace, or a log from another machine, gets the settings of the current project."""
        if cwd not in self._by_folder:
            project = folders.project_root(cwd if os.path.isabs(cwd) and os.path.isdir(cwd) else os.getcwd())
            resolved = settings.load(folders.locate(), project, os.environ)
            self.problems |= dict.fromkeys(map(str, resolved.problems))
            self._by_folder[cwd] = resolved.values
        return self._by_folder[cwd]
