"""The settings that the hooks would use for a session."""

import os
from collections.abc import Mapping
from typing import Any

from loopwatch.storage import dismissals, folders, settings


def _is_here(cwd: str) -> bool:
    # Merely looking at a network path would connect to the host that a log names.
    return os.path.isabs(cwd) and not cwd.replace("\\", "/").startswith("//") and os.path.isdir(cwd)


def root_of(cwd: str) -> str:
    """Where a session's relative `ignore_paths` start."""
    return folders.project_root(cwd) if _is_here(cwd) else cwd or folders.project_root(os.getcwd())


class Settings:
    """Looks settings up by a session's folder, and keeps what was wrong with them. It writes nothing."""

    def __init__(self) -> None:
        self.problems: dict[str, None] = {}
        self._by_folder: dict[str, settings.Resolved] = {}
        self._dismissed: dict[str, frozenset[str]] = {}

    def at(self, cwd: str) -> Mapping[str, Any]:
        return self.resolved_at(cwd).values

    def resolved_at(self, cwd: str) -> settings.Resolved:
        """A trace, or a log from another machine, gets the settings of the current project."""
        if cwd not in self._by_folder:
            project = folders.project_root(cwd if _is_here(cwd) else os.getcwd())
            resolved = settings.load(folders.locate(), project, os.environ)
            self.problems |= dict.fromkeys(map(str, resolved.problems))
            if not resolved.values["enabled"]:
                self.problems[f"no detector ran where {resolved.sources['enabled']} sets `enabled` to false"] = None
            self._by_folder[cwd] = resolved
        return self._by_folder[cwd]

    def dismissed(self, cwd: str) -> frozenset[str]:
        """The patterns that the person has dismissed in this folder's project. A trace belongs to no project."""
        if cwd not in self._dismissed:
            self._dismissed[cwd] = dismissals.patterns(folders.locate().state, root_of(cwd)) if cwd else frozenset()
        return self._dismissed[cwd]
