"""Lists a project's files with a stamp for each, so that any change shows. It runs nothing, not even git."""

import os
import time
from collections.abc import Callable, Iterator
from typing import TypedDict

from loopwatch.contracts.enforcement.places import CACHES
from loopwatch.core.shell import names

# These change while an agent works, through no doing of its own.
_BOOKKEEPING = names(".git .hg .svn .jj .claude .codex .copilot .cursor .gemini .opencode .pi .qwen .idea")
_LITTER_NAMES = names(".DS_Store Thumbs.db nohup.out .coverage")
_LITTER_ENDINGS = (".log", ".pyc", ".swp")

Rules = Callable[[str], bool | None]  # True for a path that they ignore, False if they keep it, None if neither.


class Listing(TypedDict):
    folders: dict[str, str]  # By path from the root, which is "" or ends in a slash: its files' names and stamps.
    skipped: list[str]  # The folders that git ignores.


class TooSlowError(Exception):
    pass


class Ignoring:
    """What `.gitignore` files leave out. The library that reads them is slow to import, so it is loaded late."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._rules: dict[str, Rules | None] = {}

    def is_generated(self, path: str) -> bool:
        """Whether a path from the root is, or lies in, something that tools make. A folder's ends in a slash."""
        steps = path.rstrip("/").split("/")
        if not CACHES.isdisjoint(steps) or steps[-1] in _LITTER_NAMES or path.endswith(_LITTER_ENDINGS):
            return True
        folders = ["/".join(steps[:depth]) + "/" for depth in range(1, len(steps))]
        return any(map(self.ignores, [*folders, path]))

    def ignores(self, path: str) -> bool:
        """The nearest `.gitignore` that mentions the path decides."""
        folder = path.rstrip("/")
        while folder:
            folder = folder.rpartition("/")[0]
            prefix = f"{folder}/" if folder else ""
            if (rules := self._rules_in(prefix)) and (verdict := rules(path[len(prefix) :])) is not None:
                return verdict
        return False

    def _rules_in(self, folder: str) -> Rules | None:
        if folder not in self._rules:
            sources = [f"{folder}.gitignore"] if folder else [".git/info/exclude", ".gitignore"]
            lines = [line for source in sources for line in _lines_of(os.path.join(self._root, source))]
            self._rules[folder] = _compile(lines) if lines else None
        return self._rules[folder]


def _lines_of(path: str) -> list[str]:
    if not os.path.isfile(path):
        return []
    try:
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            return [line for line in file.read().splitlines() if line.strip() and not line.startswith("#")]
    except OSError:
        return []


def _compile(lines: list[str]) -> Rules:
    import re

    from pathspec import GitIgnoreSpec, Pattern

    patterns: list[Pattern] = []
    for line in reversed(lines):  # The last that matches decides.
        try:
            patterns += GitIgnoreSpec.from_lines([line]).patterns
        except (ValueError, re.error):
            continue  # Git passes over such a line too.
    return lambda path: next((pattern.include for pattern in patterns if pattern.match_file(path)), None)


def take(root: str, ignoring: Ignoring, earlier: Listing | None, leave_out: list[str], seconds: float) -> Listing:
    """A folder that the `earlier` listing knows stays in or out, so `.gitignore` is read only for new ones."""
    deadline = time.monotonic() + seconds
    known, skipped = (earlier["folders"], {*earlier["skipped"]}) if earlier else ({}, set())
    listing = Listing(folders={}, skipped=[])
    waiting = [""]
    for folder in waiting:
        if time.monotonic() > deadline:
            raise TooSlowError
        listing["folders"][folder], children = _scan(os.path.join(root, folder))
        for child in (f"{folder}{name}/" for name in children):
            if child in known:
                waiting.append(child)
            elif child in skipped or child in leave_out or ignoring.ignores(child) or _is_environment(root, child):
                listing["skipped"].append(child)
            else:
                waiting.append(child)
    return listing


def _is_environment(root: str, folder: str) -> bool:
    return os.path.exists(os.path.join(root, folder, "pyvenv.cfg"))


def _scan(folder: str) -> tuple[str, list[str]]:
    """A folder's files as one text, which is quick to store and to compare, and the names of its folders."""
    files, folders = [], []
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name in _BOOKKEEPING or entry.name in CACHES:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.name)
                    continue
                try:
                    status = entry.stat(follow_symlinks=False)
                except OSError:
                    continue
                files.append(f"{entry.name}/{hash((status.st_size, status.st_mtime_ns, status.st_ctime_ns)):x}")
    except OSError:
        pass
    return "/".join(files), folders


def stamps(files: str) -> dict[str, str]:
    pieces = files.split("/") if files else []
    return dict(zip(pieces[::2], pieces[1::2], strict=True))


def differences(old: Listing, new: Listing) -> Iterator[tuple[str, bool, bool]]:
    """Each file that was added, changed or removed: its path, whether it was there, and whether it is."""
    for folder in {**old["folders"], **new["folders"]}:
        old_files, new_files = old["folders"].get(folder, ""), new["folders"].get(folder, "")
        if old_files != new_files:
            before, after = stamps(old_files), stamps(new_files)
            for name in {**before, **after}:
                if before.get(name) != after.get(name):
                    yield folder + name, name in before, name in after
