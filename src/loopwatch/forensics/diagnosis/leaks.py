"""Did tool-call syntax leak into text or thinking? Then the model believes that it acted, and nothing ran."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from loopwatch.core.events import Call, Compact, Event, Text
from loopwatch.core.safe_text import excerpt
from loopwatch.forensics.diagnosis.report import MOST_EXAMPLES, CauseTest
from loopwatch.forensics.wording import counted

_SYNTAX = re.compile(
    r"""
      <(?:\w+:)?(?:tool_calls?|tool_use|function_calls?)>
    | <(?:\w+:)?(?:invoke|function|tool_call|tool_use)(?:\ name)?=
    | <[|\uff5c](?:tool[_\u2581]calls?|python_tag|DSML)
    | \[TOOL_CALLS?\]
    | \bto=functions\.\w
    | ```tool_(?:code|call)
    | \bdefault_api[.:]\w+[({]
    | \{\s{0,20}"(?:name|tool)":\s?"[\w.-]{1,80}",\s{0,20}"(?:arguments|args|input|parameters)":
    """,
    re.VERBOSE,
)
_ONE_CALL = 60  # Markers closer together than this are parts of one call.
_QUOTED_COPIES = 3  # Code that is quoted this often is no longer an example.
_MOST_CHARACTERS = 1_000_000


class _Stretch(NamedTuple):
    """What an agent said between two of its calls."""

    text: str
    after_call: int
    acted: bool  # A real call followed.


def check_leaks(events: Iterable[Event]) -> CauseTest:
    examples: list[str] = []
    characters = leaks = unanswered = quotes = 0
    for stretch in _stretches(events):
        characters += len(stretch.text)
        found = list(_markers(stretch.text))
        copies = Counter(snippet for snippet, _ in found)
        leaked = [snippet for snippet, quoted in found if not quoted or copies[snippet] >= _QUOTED_COPIES]
        leaks, quotes = leaks + len(leaked), quotes + len(found) - len(leaked)
        unanswered += 0 if stretch.acted else len(leaked)
        if leaked and len(examples) < MOST_EXAMPLES:
            where = f"After call {stretch.after_call}" if stretch.after_call else "Before any call"
            examples.append(f"{where}: {excerpt(leaked[0], 90)}")
    if not characters:
        return CauseTest(cause="leaked_tool_calls", result="unknown", evidence=["The log holds no text or thinking."])
    lines = [f"No tool-call syntax in {counted(characters, 'character')} of text and thinking."]
    if leaks:
        lines = [f"{counted(leaks, 'tool call')} written as prose, {unanswered:,} with no real call after.", *examples]
    if quotes:
        lines.append(f"Left out: {counted(quotes, 'mention')} quoted as code.")
    return CauseTest(
        cause="leaked_tool_calls", result="found" if unanswered or leaks > 1 else "ruled_out", evidence=lines
    )


def _markers(text: str) -> Iterator[tuple[str, bool]]:
    """The start of each call in a text, and whether it is quoted as code."""
    fences = position = 0
    kind = ""
    for match in _SYNTAX.finditer(text):
        start = match.start()
        if kind not in ("", match[0]) and start - position < _ONE_CALL:
            continue
        fences += text.count("```", position, start)
        position, kind = start, match[0]
        line = text[max(start - 200, 0) : start].rpartition("\n")[2]
        yield text[start : start + _ONE_CALL * 2], bool(fences % 2 or line.count("`") % 2)


def _stretches(events: Iterable[Event]) -> Iterator[_Stretch]:
    """Streamed text is cut anywhere, so it is joined before it is searched."""
    said: dict[str | None, list[str]] = {}
    sizes: Counter[str | None] = Counter()
    calls = 0
    for event in events:
        agent = event.agent_id
        if isinstance(event, Text):
            said.setdefault(agent, []).append(event.text)
            sizes[agent] += len(event.text)
        if not isinstance(event, Text | Compact) or sizes[agent] > _MOST_CHARACTERS:
            sizes[agent] = 0
            yield _Stretch("".join(said.pop(agent, ())), calls, isinstance(event, Call))
            calls += isinstance(event, Call)
    for parts in said.values():
        yield _Stretch("".join(parts), calls, False)
