"""Takes off what a CI log or a workspace's task runner puts before each line of another tool's output."""

import re

from loopwatch.core.causes.view import View

_TASK = r"(?:test|build|lint|typecheck)"
_PREFIX = re.compile(
    r"\n(?:[^\t\n]{1,100}\t[^\t\n]{1,100}\t)?\d{4}-[\d-]{5}T[\d:]{8}\.\d{7}Z ?(?:##\[error\])?"  # GitHub Actions
    r"|\n##\[error\]"
    rf"|\n[\w@/.-]{{1,80}}[: ]{_TASK}: "  # Turborepo and pnpm
)


def remove(view: View) -> View:
    return View(_PREFIX.sub("\n", view.text))
