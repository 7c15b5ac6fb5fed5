"""Where pi keeps its files."""

from collections.abc import Mapping
from pathlib import Path


def agent_folder(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent").expanduser().absolute()
