"""How commands print. Other people's text is never read as markup, and never moves the cursor."""

import json
import sys
from typing import Annotated, Any

import typer
from rich.console import Console

from loopwatch.core.safe_text import printable

JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]

_PIPE_WIDTH = 200


class UsageError(Exception):
    """Bad usage or unreadable input: the message is printed and the command exits 2."""


def console(*, stderr: bool = False) -> Console:
    """Style with `rich.text.Text` or `style=`. A pipe gets wide lines, so that they can be searched."""
    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else _PIPE_WIDTH
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def print_json(value: Any, *, indent: int | None = 2) -> None:
    print(json.dumps(value, indent=indent))


def complain(message: str) -> None:
    print(f"loopwatch: {printable(message)}", file=sys.stderr)
