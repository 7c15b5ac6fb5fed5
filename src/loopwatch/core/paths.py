"""Compares paths from any system as text, without asking the disk."""

import posixpath
from collections.abc import Iterable

_LONGEST = 4096  # No system allows more, and paths are stored.


def _has_drive(path: str) -> bool:
    return path[1:2] == ":" and path[0].isalpha()


def normalise(path: str, cwd: str = "") -> str:
    """Forward slashes, no `.` or `..`, joined to `cwd`, and lower case for a path with a drive letter."""
    path = path[:_LONGEST].replace("\\", "/")
    if cwd and not path.startswith("/") and not _has_drive(path):
        path = cwd.replace("\\", "/") + "/" + path
    if _has_drive(path):
        return (path[:2] + normalise("/" + path[2:])).lower()
    return posixpath.normpath(path).replace("//", "/")


def relative(path: str, root: str) -> str:
    """A normalised path from `root` on, or whole if it lies elsewhere."""
    return path.removeprefix(normalise(root).rstrip("/") + "/") if root else path


def matches(path: str, globs: Iterable[str], root: str = "") -> bool:
    """Whether a glob names a normalised path or a folder above it. `*` crosses slashes.

    A glob with no slash inside names a file or folder anywhere; any other starts at `root`, or anywhere without one.
    """
    from fnmatch import fnmatchcase

    inside = relative(path, root)
    for written in globs:
        glob = normalise(written)
        glob = glob.lower() if _has_drive(path) else glob
        floats = "/" not in glob or glob.startswith("**/") or not root
        glob = glob.removeprefix("**/")
        forms = {glob, glob.replace("/**/", "/")}
        if glob.startswith("/") or _has_drive(glob):
            subject = path
        else:
            subject = inside
            forms |= {"*/" + form for form in forms if floats}
        if any(fnmatchcase(subject, form) or fnmatchcase(subject, form + "/*") for form in forms):
            return True
    return False
