"""The part of an output that is read, and quick ways to find lines in it."""

from collections.abc import Iterator

from loopwatch.core.safe_text import strip_escapes

GAP = "[...]"  # The line that stands where a part of the output is missing.
MOST_CHARACTERS = 400  # Of one line.

_EDGE = 24_000  # Characters read at each end of a long output.
_NEARBY = 4_000  # Characters read above or below a line.
_MOST_LINES = 200  # For one clue.
_GAP_LINE = f"\n{GAP}\n"
_CLIENTS_GAPS = (" truncated]", " truncated…", " truncated ---", " omitted ...]")
_SHAPE = bytes.maketrans(b"123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", b"000000000abcdefghijklmnopqrstuvwxyz")


class View:
    """`text` starts and ends with a line feed. `shape` lines up with it, in lower case and with every digit as 0."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.shape = text.encode("ascii", "replace").translate(_SHAPE).decode()

    def lines_with(self, *clues: str, shaped: bool = False) -> list[tuple[int, str]]:
        """The lines that hold a clue, in order, each with its offset. A clue may begin with a line feed."""
        text = self.text
        find = self.shape.find if shaped else text.find
        found = {}
        for clue in clues:
            at = find(clue)
            left = _MOST_LINES
            while at >= 0 and left:
                start = text.rfind("\n", 0, at + 1) + 1
                end = text.find("\n", at + 1)
                found[start] = text[start:end][:MOST_CHARACTERS].rstrip()
                at = find(clue, end)
                left -= 1
        return sorted(found.items())

    def below(self, start: int, end: int | None = None) -> list[str]:
        """The stripped lines that follow the one at an offset, up to `end` or a gap. Blank lines are left out."""
        limit = start + _NEARBY if end is None else min(end, start + _NEARBY)
        lines = self.text[start:limit].partition(_GAP_LINE)[0].split("\n")[1:]
        return [line[:MOST_CHARACTERS] for line in map(str.strip, lines) if line]

    def above(self, start: int) -> list[str]:
        """The lines before the one at an offset, back to a gap, nearest first. Empty lines are left out."""
        lines = self.text[max(0, start - _NEARBY) : start].rpartition(_GAP_LINE)[2].split("\n")
        return [line[:MOST_CHARACTERS] for line in reversed(lines) if line]

    def sections(self, headings: list[tuple[int, str]]) -> Iterator[tuple[int, int, str]]:
        """Each heading, after its own offset and that of the next one."""
        ends = [start for start, _ in headings[1:]] + [len(self.text)]
        for (start, heading), end in zip(headings, ends, strict=False):
            yield start, end, heading


def view_of(output: str) -> View:
    if len(output) > 2 * _EDGE:
        output = output[:_EDGE] + _GAP_LINE + output[-_EDGE:]
    text = "\n" + strip_escapes(output) + "\n"
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if " truncated" in text or " omitted" in text:
        text = "\n".join(GAP if any(map(line.__contains__, _CLIENTS_GAPS)) else line for line in text.split("\n"))
    if _GAP_LINE in text:
        # The lines on both sides of a gap may be halves, which would read as other failures.
        first, *middle, last = text.split(_GAP_LINE)
        whole = [part.partition("\n")[2].rpartition("\n")[0] for part in middle]
        text = _GAP_LINE.join([first.rpartition("\n")[0], *whole, last.partition("\n")[2]])
    return View(text)


def file_name(path: str) -> str:
    return path.rpartition("/")[2].rpartition("\\")[2]
