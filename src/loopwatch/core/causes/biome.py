"""Biome, which rules a line after the place and the rule, and marks an error below it with a cross."""

from collections.abc import Iterator

from loopwatch.core.causes.cause import DIAGNOSTIC, Cause
from loopwatch.core.causes.view import View, file_name


def read(view: View) -> Iterator[tuple[int, Cause]]:
    for start, line in view.lines_with(" ━━━"):
        place, _, rest = line.partition(" ")
        if "." in place and (message := "".join(view.below(start)[:1])).startswith("\u00d7 "):
            name, _, position = file_name(place).partition(":")
            yield start, Cause(name, rest.partition(" ")[0] + message[1:], DIAGNOSTIC, position)
