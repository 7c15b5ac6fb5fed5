"""An agent's latest calls as a line each: what was asked, what came of it, and which earlier call had the same.

    1 $ pytest -q -> FAILED: AssertionError: 108 != 120
    2 Edit cart.py -[rate = 0.1] +[rate = 0.2] -> ok
    3 $ pytest -q [same call as 1] -> FAILED, same result as 1

What a read showed is only counted.
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import cached_property

from loopwatch.core.observation import EDIT, READ
from loopwatch.judge.entry import Entry, one_line

MOST_CALLS = 24
MOST_TOKENS = 1000

# How many calls to show, and how many characters of each one's text. The first that fits is used.
_LAYOUTS = ((24, 160), (24, 130), (24, 110), (22, 96), (20, 88), (18, 80), (16, 72), (12, 64), (8, 48), (4, 24))
_MOST_COMPARED_WORDS = 400
_ALIKE = 0.7
_SHORT_EDIT = 80
_SHORT_VIEW = 200  # What a command shows of a file, or finds, is quoted only up to this length.
_LITTLE_NEW = 0.34
_TOKEN = re.compile(r"[A-Z]?[a-z]{1,7}|[A-Z]{1,3}|[0-9]{1,2}|[!-/:-@\[-`{-~]{1,2}|[^ ]")


def estimate_tokens(text: str) -> int:
    """Close to what common tokenisers count. A character outside ASCII may take a token for each of its bytes."""
    return len(_TOKEN.findall(text)) + len(text.encode(errors="replace")) - len(text)


def _clip(text: str, width: int, *, head_share: float = 0.7) -> str:
    if len(text) <= width:
        return text
    head = int(width * head_share)
    return f"{text[:head]}…{text[len(text) - width + head :]}"


def _difference(old: Sequence[str], new: Sequence[str]) -> tuple[str, str]:
    """The words or lines that went, and those that came."""
    same = next((index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    old, new = old[same:], new[same:]
    matcher = SequenceMatcher(None, old[:_MOST_COMPARED_WORDS], new[:_MOST_COMPARED_WORDS], autojunk=False)
    changes = [change for change in matcher.get_opcodes() if change[0] != "equal"]
    gone = " … ".join(" ".join(old[start:end]) for _, start, end, _, _ in changes if end > start)
    came = " … ".join(" ".join(new[start:end]) for _, _, _, start, end in changes if end > start)
    return gone, came


def _edited_words(old_lines: Sequence[str], new_lines: Sequence[str]) -> tuple[str, str]:
    """The lines that went and came or, where those are nearly the same, only the words."""
    gone, came = _difference(old_lines, new_lines)
    words = _difference(gone.split(), came.split())
    is_slight = 0 < len("".join(words)) < len(gone + came) // 2
    return words if is_slight and len(gone + came) > _SHORT_EDIT else (gone, came)


class _Line:
    """A call among those before it in the window. Calls are numbered from 1."""

    def __init__(self, entry: Entry, earlier: Sequence[Entry]) -> None:
        self._entry = entry
        self._seen = entry.seen
        self._earlier = list(enumerate(earlier, 1))

    def text(self, width: int) -> str:
        line = f"{len(self._earlier) + 1} {self._request(width)} -> {self._result(width)}"
        return f"(the agent's context was compacted)\n{line}" if self._entry.after_compaction else line

    def _request(self, width: int) -> str:
        request = self._entry.request
        for number, other in self._earlier:
            if other.seen.signature == self._seen.signature:
                return f"{_clip(request, width // 3, head_share=1)} [same call as {number}]"
        if self._seen.kind == EDIT:
            return f"{_clip(request, 70, head_share=0.2)} {self._edit(width)}"
        if len(request) > width and self._variation:
            number, gone, came = self._variation
            return f"{_clip(request, width // 3, head_share=1)} [like {number}, but {_changed(gone, came, width)}]"
        return _clip(request, width)

    @cached_property
    def _variation(self) -> tuple[int, str, str] | None:
        """The latest call that this long one nearly repeats, and how they differ, which cutting would hide."""
        own = self._entry.vocabulary
        for number, other in reversed(self._earlier):
            if len(own & other.vocabulary) >= _ALIKE * max(len(own), len(other.vocabulary)):
                gone, came = _difference(other.words, self._entry.words)
                is_slight = 0 < len(gone + came) < len(self._entry.request) // 2
                return (number, gone, came) if is_slight else None
        return None

    def _edit(self, width: int) -> str:
        if self._entry.is_private:
            return "(not quoted)"
        old, new = self._entry.change
        same_file = [(number, other) for number, other in self._earlier if other.seen.paths == self._seen.paths]
        edits = [(number, other) for number, other in same_file if other.seen.kind == EDIT and not other.seen.failed]
        undone = next((number for number, other in edits if other.change == (new, old)), None)
        if undone:
            return f"[undoes {undone}]"
        number, last = edits[-1] if edits else (0, None)
        if last and not old and not last.change[0]:
            # The whole file was written again, and it begins as it did before.
            return f"[rewrites {number}] {_changed(*_edited_words(last.change[1], new), width)}"
        return _changed(*_edited_words(old, new), width)

    def _result(self, width: int) -> str:
        seen = self._seen
        if seen.kind == EDIT and not seen.failed:
            return "ok"
        if seen.passed and not seen.failed:
            return "passed"
        failed = "FAILED, " if seen.failed else ""
        if not self._entry.output:
            return f"{failed}no output"
        for number, other in self._earlier:
            if other.seen.result == seen.result:
                return f"{failed}same result as {number}"
        if seen.failed:
            return "FAILED" if self._entry.is_private else self._failure(width)
        is_long_view = seen.looks and len(seen.call.output) > _SHORT_VIEW
        if seen.kind == READ or self._entry.is_private or (is_long_view and self._new_share > _LITTLE_NEW):
            return f"{len(seen.call.output.splitlines())} lines, {self._new_share:.0%} new"
        novelty = f"({self._new_share:.0%} new lines) " if self._new_share <= _LITTLE_NEW else ""
        return novelty + _clip(self._news, width, head_share=0.35)

    @cached_property
    def _news(self) -> str:
        """The lines that no earlier call printed say most. If there are none, all of them."""
        lines = self._entry.output
        new = [line for key, line in lines.items() if not any(key in other.output for _, other in self._earlier)]
        return one_line(" ".join(new or lines.values()))

    def _failure(self, width: int) -> str:
        seen = self._seen
        count = seen.failed_count or len(seen.causes)
        failed = f"FAILED ({count} failures)" if count > 1 else "FAILED"
        for number, other in self._earlier:
            if seen.cause_keys and other.seen.failed and other.seen.cause_keys == seen.cause_keys:
                news = f"; new: {_clip(self._news, width // 2)}" if self._new_share else ""
                return f"{failed}, same error as {number}{news}"
        cause = one_line(seen.error_line).removeprefix("FAILED ") or self._news
        return f"{failed}: {_clip(cause, width * 5 // 4, head_share=0.5)}"

    @cached_property
    def _new_share(self) -> float:
        lines = self._seen.lines
        return len(lines.difference(*(other.seen.lines for _, other in self._earlier))) / len(lines) if lines else 1


def _changed(gone: str, came: str, width: int) -> str:
    share = width // 2 if gone and came else width
    parts = [f"{sign}[{_clip(one_line(text), share)}]" for sign, text in (("-", gone), ("+", came)) if text]
    return " ".join(parts) or "(no visible change)"


def render(entries: Sequence[Entry]) -> str:
    """As many of the latest calls, as fully, as fit in MOST_TOKENS."""
    lines: list[_Line] = []
    for count, width in _LAYOUTS:
        shown = entries[-count:]
        if len(lines) != len(shown):
            lines = [_Line(entry, shown[:index]) for index, entry in enumerate(shown)]
        text = "\n".join(line.text(width) for line in lines)
        if estimate_tokens(text) <= MOST_TOKENS:
            break
    return text
