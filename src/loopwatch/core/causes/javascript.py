"""What the readers of JavaScript's test runners share."""

from loopwatch.core.causes.exceptions import is_exception

POINTER, STEP = "\u276f ", " \u203a "

_VALUES = ("Expected", "Received", "+", "-")
_DIFF_LEGENDS = ("- Expected", "+ Received", "+ expected - actual", "+ actual - expected")


def without_duration(line: str) -> str:
    """The line without a closing `4ms`, `(4 ms)` or `[0.40ms]`."""
    rest, _, last = line.replace(" ms)", "ms)").replace(" s)", "s)").rpartition(" ")
    number = last.strip("()[]").removesuffix("s").removesuffix("m")
    return rest if last.rstrip(")]").endswith("s") and number.replace(".", "").isdigit() else line


def title(line: str) -> str:
    """A test goes by its own title, since some views leave out its suites."""
    return without_duration(line).rpartition(" > ")[2].rpartition(STEP)[2].strip()


def with_values(headline: str, lines: list[str]) -> str:
    """The headline, and under it the values that the lines give before the stack. Values cut short are left out."""
    values: list[str] = []
    for line in lines:
        if line.startswith(_VALUES):
            if not line.startswith(_DIFF_LEGENDS):
                values += line.split()
        elif line.startswith(("at ", POINTER)):
            return f"{headline}\n{' '.join(values)[:400]}" if values else headline
    return headline


def thrown(lines: list[str]) -> str:
    """The detail of the exception that the lines open with, if they do."""
    return with_values(lines[0], lines[1:]) if lines and is_exception(lines[0]) else ""
