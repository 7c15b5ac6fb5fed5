"""Masks what should not leave a person's machine: secrets in a call's arguments, and their home folder."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from loopwatch.core.safe_text import MASK, mask_secrets, strip_escapes

_HOME = "/HOME"  # Still an absolute path, so that a replay resolves relative ones as before.
_HOMES = (
    r"(?:\b[A-Za-z]:|/mnt/[a-z]|(?<![\w.-])/[a-z])[\\/]+[Uu]sers[\\/]+(?:[\w.-]+(?: [\w.-]+){1,2}(?=[\\/])|[\w.-]+)",
    r"(?:(?<![\w.])|(?<=\\[nt])|(?<=-[IL]))(?:/var)?/(?:home|Users)/[\w.@-]+",
    r"(?<![\w./-])/root(?![\w.-])",
)
# Claude Code names folders after paths, with dashes for slashes.
_DASHED_HOME = re.compile(r"(?<![\w-])(?:[A-Za-z]-)?-(?:home|Users)-[\w.]+")


def masked(value: Any, mask: Callable[[str], str] = mask_secrets) -> Any:
    """Any JSON value. A member is also a secret when its name says so, as in {"password": "..."}."""
    if isinstance(value, dict):
        return {
            mask(name): MASK if isinstance(item, str | int) and _names_a_secret(name) else masked(item, mask)
            for name, item in value.items()
        }
    if isinstance(value, list):
        return [masked(item, mask) for item in value]
    return mask(value) if isinstance(value, str) else value


def for_sharing(text: str) -> str:
    # A colour code in front of a secret would hide where it starts.
    return _DASHED_HOME.sub("-HOME", _homes(Path.home()).sub(_HOME, mask_secrets(strip_escapes(text))))


@lru_cache
def _names_a_secret(name: str) -> bool:
    return mask_secrets(f"{name}: x") != f"{mask_secrets(name)}: x"


@cache
def _homes(own: Path) -> re.Pattern[str]:
    return re.compile("|".join([rf"{re.escape(str(own))}(?![\w.-])", *_HOMES] if len(own.parts) > 2 else _HOMES))
