"""Where Qwen Code keeps its files."""

from collections.abc import Mapping
from pathlib import Path


def home_folder(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("QWEN_HOME") or "~/.qwen").expanduser().absolute()
