"""What a check says about a contract."""

import json
from collections.abc import Iterable
from difflib import get_close_matches
from typing import NamedTuple

from loopwatch.core.safe_text import printable

ERROR = "error"
WARNING = "warning"

# Each guess reads every name, so guessing for all of a large file's mistakes would take quadratic time.
MAX_GUESSES = 20

Place = tuple[str | int, ...]


class ContractFinding(NamedTuple):
    code: str
    severity: str
    path: str  # A JSONPath.
    message: str
    fix: str


def json_path(place: Place) -> str:
    return "$" + "".join(
        f".{step}" if isinstance(step, str) and step.isidentifier() else f"[{_literal(step)}]" for step in place
    )


def quoted(name: str) -> str:
    return _literal(name if len(name) <= 60 else name[:59] + "…")


def closest(word: str, known: Iterable[str]) -> str | None:
    by_spelling = {name[:60].lower(): name for name in known}
    matches = get_close_matches(word[:60].lower(), by_spelling, n=1)
    return by_spelling[matches[0]] if matches else None


def _literal(value: str | int) -> str:
    return printable(json.dumps(value, ensure_ascii=False))
