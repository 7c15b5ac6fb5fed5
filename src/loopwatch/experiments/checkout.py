"""Throwaway worktrees that hold a checkout's files as they are now. The checkout itself is only read."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from loopwatch.experiments import ReplayError

# Git usually ignores these, and a trial without them would lose the user's deny rules and instructions.
_PERSONAL_FILES = (".claude/settings.local.json", "CLAUDE.local.md", ".loopwatch.toml")
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")


def environment() -> dict[str, str]:
    """Ours, without what would point git back at the user's repository."""
    return {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}


@dataclass(frozen=True)
class Checkout:
    root: Path
    subfolder: Path  # Where the session started, relative to the root.
    head: str  # A branch, or a commit when none is checked out.
    extras: tuple[Path, ...]  # Ignored files and folders to bring along, relative to the root.

    @classmethod
    def find(cls, folder: Path, extras: Sequence[Path] = ()) -> "Checkout":
        if not shutil.which("git"):
            raise ReplayError("git is not on PATH, and each trial needs a worktree")
        if not folder.is_dir():
            raise ReplayError(f"the session's folder {folder} is not here: say where it is now with --project")
        try:
            root = Path(_git(folder, "rev-parse", "--show-toplevel")).resolve()
            commit = _git(root, "rev-parse", "--verify", "HEAD")
        except ReplayError as error:
            raise ReplayError(f"{folder} must be in a git repository that has a commit ({error})") from None
        folder = folder.resolve()
        paths = [Path(os.path.normpath(folder / extra)) for extra in extras]
        for path in paths:
            if not path.exists() or root not in path.parents or ".git" in path.relative_to(root).parts:
                raise ReplayError(f"--copy {path}: no such file or folder among the checkout's files")
        paths += [place / name for place in (root, folder) for name in _PERSONAL_FILES]
        head = _git(root, "branch", "--show-current") or commit
        return cls(root, folder.relative_to(root), head, tuple(path.relative_to(root) for path in paths))

    def spellings(self, logged_folder: str) -> dict[str, Path]:
        """How a conversation may name this checkout, each with the folder that it means, relative to the root."""
        names = {logged_folder: self.subfolder, str(self.root): Path()}
        if self.subfolder.parts and logged_folder.endswith(f"{os.sep}{self.subfolder}"):
            names[logged_folder.removesuffix(f"{os.sep}{self.subfolder}")] = Path()
        if Path.home() in self.root.parents:
            names[f"~/{self.root.relative_to(Path.home()).as_posix()}"] = Path()
        return {name: folder for name, folder in names.items() if len(name) > 1}

    def copy_files(self, target: Path) -> None:
        """Tracked files with their uncommitted changes, untracked ones, and the extras."""
        listed = _git(self.root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
        (target / self.subfolder).mkdir(parents=True)
        for name in (*self.extras, *map(Path, filter(None, listed))):
            source, copy = self.root / name, target / name
            if not os.path.lexists(source) or (os.path.lexists(copy) and name not in self.extras):
                continue
            copy.parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir() and not source.is_symlink():
                # A submodule's .git leads back into the user's repository.
                shutil.copytree(source, copy, symlinks=True, ignore=shutil.ignore_patterns(".git"), dirs_exist_ok=True)
            elif not os.path.lexists(copy):
                shutil.copy2(source, copy, follow_symlinks=False)

    def add_worktree(self, files: Path, repository: Path, worktree: Path) -> None:
        """The worktree belongs to a mirror with no remote, so that a commit, stash or push in it reaches nobody."""
        _git(repository.parent, "clone", "--quiet", "--mirror", "--shared", "--origin=origin", self.root, repository)
        git_dir = f"--git-dir={repository}"
        _git(repository, git_dir, "config", "--remove-section", "remote.origin")
        _git(repository, git_dir, "worktree", "add", "--quiet", "--no-checkout", worktree, self.head)
        _git(worktree, "read-tree", "HEAD")
        shutil.copytree(files, worktree, symlinks=True, dirs_exist_ok=True)


def _git(folder: Path, *arguments: str | Path) -> str:
    command = ["git", "-C", folder, *arguments]
    result = subprocess.run(list(map(str, command)), capture_output=True, env=environment(), stdin=subprocess.DEVNULL)
    if result.returncode:
        raise ReplayError(f"git: {result.stderr.decode(errors='replace').strip()}")
    return os.fsdecode(result.stdout).rstrip("\r\n")
