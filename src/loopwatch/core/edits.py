"""Turns every kind of editing call into the same thing: hashes of what was replaced, and of what replaced it."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from zlib import crc32

from loopwatch.core.hashing import digest, encode
from loopwatch.core.paths import normalise

MEANINGFUL_LENGTH = 12
_MOST_CHARACTERS = 200_000
_MOST_CHANGES = 200
_PATH_KEYS = ("file_path", "notebook_path", "path")
_OLD_KEYS = ("old_string", "old_source", "old_str", "old_text", "oldText")
_NEW_KEYS = ("new_string", "new_source", "new_str", "new_text", "newText", "replacement", "content", "file_text")
_EDIT_VERBS = ("edit", "write", "patch", "replace", "insert")
_PATCH_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ")


class Change(NamedTuple):
    """One replacement in one file."""

    path: str
    before: str  # Empty when the call does not say what it replaced.
    after: str
    old_lines: frozenset[int]  # Meaningful lines only.
    new_lines: frozenset[int]
    whole: bool = False  # It rewrites the whole file.


def first_text(arguments: Mapping[str, Any], keys: tuple[str, ...]) -> str | None:
    for key in keys:
        if isinstance(value := arguments.get(key), str):
            return value
    return None


def path_argument(arguments: Mapping[str, Any]) -> str:
    return first_text(arguments, _PATH_KEYS) or ""


def _meaningful(text: str) -> frozenset[int]:
    lines = map(str.strip, text[:_MOST_CHARACTERS].splitlines())
    return frozenset(crc32(encode(line)) for line in lines if len(line) >= MEANINGFUL_LENGTH)


def _change(path: str, old: str | None, new: str, *, whole: bool = False) -> Change:
    before = "" if old is None else digest(old)
    return Change(path, before, digest(new), _meaningful(old or ""), _meaningful(new), whole)


def _patch_changes(patch: str, cwd: str) -> Iterator[Change]:
    path, whole = "", False
    old: list[str] = []
    new: list[str] = []
    for line in [*patch.splitlines(), "***"]:
        if not line.startswith(("***", "@@")):
            if not line.startswith("+"):
                old.append(line[1:])
            if not line.startswith("-"):
                new.append(line[1:])
            continue
        if path and old != new:
            yield _change(path, None if whole else "\n".join(old), "\n".join(new), whole=whole)
        old, new = [], []
        if line.startswith(_PATCH_HEADERS):
            path, whole = normalise(line.partition(": ")[2].strip(), cwd), line.startswith("*** Add")
            if line.startswith("*** Delete"):
                yield _change(path, None, "")


def changes_of(tool: str, arguments: Mapping[str, Any], cwd: str) -> list[Change]:
    """What a call does to files. Empty for a call that is no edit."""
    name = tool.lower()
    if not any(verb in name for verb in _EDIT_VERBS):
        return []
    patch = first_text(arguments, ("input", "patch")) or ""
    if "*** Begin Patch" in patch[:100]:
        return list(_patch_changes(patch[:_MOST_CHARACTERS], cwd))[:_MOST_CHANGES]
    if not (path := path_argument(arguments)):
        return []
    path = normalise(path, cwd)
    parts = arguments.get("edits")
    parts = [part for part in parts if isinstance(part, Mapping)] if isinstance(parts, list) else [arguments]
    changes = []
    for part in parts[:_MOST_CHANGES]:
        old, new = first_text(part, _OLD_KEYS), first_text(part, _NEW_KEYS)
        if new is None:
            new = repr(sorted(part.items()))
        changes.append(_change(path, old, new, whole=old is None and "write" in name))
    return changes
