"""A throwaway user: a HOME, a project and a clean environment, with no assistant on PATH."""

import json
import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).parent.parent
FIXTURES = REPOSITORY / "tests" / "fixtures"


class Sandbox:
    def __init__(self, root):
        self.root = root
        self.home, self.project, self.bin = root / "home", root / "project", root / "bin"
        for folder in (self.home, self.project, self.bin):
            folder.mkdir(parents=True)
        self.env = {"HOME": str(self.home), "PATH": str(self.bin), "LANG": "C.UTF-8"}

    def run(self, *arguments, stdin="", env=None, cwd=None):
        """Run `loopwatch` as this user."""
        return subprocess.run(
            [sys.executable, "-P", "-m", "loopwatch", *map(str, arguments)],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            env=self.env | (env or {}),
            cwd=cwd or self.project,
            timeout=300,
        )

    def json(self, *arguments, **options):
        result = self.run(*arguments, "--json", **options)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def hook(self, payload, *arguments, **options):
        """One real hook process. Returns its answer, which is the last line printed, or {} for silence."""
        text = payload if isinstance(payload, str) else json.dumps(payload)
        result = self.run("hook", *arguments, stdin=text, **options)
        assert (result.returncode, result.stderr) == (0, "")
        return json.loads(result.stdout.splitlines()[-1]) if result.stdout else {}

    def configure(self, toml):
        (self.project / ".loopwatch.toml").write_text(toml, encoding="utf-8")
