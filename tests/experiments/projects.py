"""A user's checkout, and a way to show that it has not changed."""

import shutil
import subprocess


def git(sandbox, *arguments, cwd=None):
    command = [shutil.which("git"), "-c", "user.name=Test", "-c", "user.email=test@example.test", *arguments]
    return subprocess.check_output(command, cwd=cwd or sandbox.project, env=sandbox.env, text=True)


def commit_project(sandbox):
    (sandbox.project / "notes.txt").write_text("the first note\n")
    (sandbox.project / ".gitignore").write_text("vendor/\n*.local.json\n")
    git(sandbox, "init", "-q", "-b", "main")
    git(sandbox, "add", ".")
    git(sandbox, "commit", "-qm", "Start")


def fingerprint(folder):
    return {str(path): path.is_file() and path.read_bytes() for path in folder.rglob("*")}
