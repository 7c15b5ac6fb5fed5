"""Edits JSON as text, so that the comments, layout and line ends around an edit stay as they were.

A place is a tuple of keys and indexes that leads from the top of the document to a value.
"""

import json
import re
from typing import Any, NamedTuple

Place = tuple[str | int, ...]

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*+"|//[^\r\n]*|/\*[\s\S]*?\*/')
_SPACE = " \t\r\n"
_SEPARATOR = re.compile(r"[ \t\r\n,:]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


def blank_comments(text: str) -> str:
    """Turn comments into spaces, so that every position and line number still holds."""
    return _STRING_OR_COMMENT.sub(_blank_if_comment, text)


def _blank_if_comment(found: re.Match[str]) -> str:
    is_string = found[0].startswith('"')
    return found[0] if is_string else re.sub(r"[^\r\n]", " ", found[0])


def value_at(text: str, place: Place) -> Any:
    plain = blank_comments(text)
    return _DECODER.raw_decode(plain, _find(plain, place).value_start)[0]


def is_empty(text: str, place: Place) -> bool:
    """Whether an object or array holds nothing, not even a comment."""
    container = _find(blank_comments(text), place)
    return not text[container.value_start + 1 : container.end - 1].strip(_SPACE)


def append(text: str, place: Place, value: Any, key: str | None = None) -> str:
    """Add a last item to an array or, with a key, to an object."""
    plain = blank_comments(text)
    container = _find(plain, place)
    members = _members(plain, container.value_start)
    closing = container.end - 1
    after_comments = len(text[:closing].rstrip(_SPACE))
    label = "" if key is None else f"{json.dumps(key)}: "
    spans_lines = "\n" in text[container.value_start : closing]
    outer = _indent_at(text, container.value_start)
    if members and not spans_lines:
        item = f" {label}{json.dumps(value)}"
    else:
        on_own_line = members and "\n" in text[container.value_start : members[0].start]
        indent = _indent_at(text, members[0].start) if on_own_line else outer + _indent_step(plain)
        item = _line_end(text) + indent + label + _render(text, value, indent)
        if not spans_lines:
            item += _line_end(text) + outer
    text = text[:after_comments] + item + text[after_comments:]
    return f"{text[: members[-1].end]},{text[members[-1].end :]}" if members else text


def replace(text: str, place: Place, value: Any) -> str:
    old = _find(blank_comments(text), place)
    return text[: old.value_start] + _render(text, value, _indent_at(text, old.start)) + text[old.end :]


def remove(text: str, place: Place) -> str:
    """Take out a member with one comma and the space before it: the reverse of `append`."""
    plain = blank_comments(text)
    members = _members(plain, _find(plain, place[:-1]).value_start)
    gone = _find(plain, place)
    before, after = text[: gone.start], text[gone.end :]
    if gone != members[-1]:
        comma = plain.index(",", gone.end) - gone.end
        after = after[:comma] + after[comma + 1 :]
    elif len(members) > 1:
        comma = plain.index(",", members[-2].end)
        before = before[:comma] + before[comma + 1 :]
    trimmed = before.rstrip(_SPACE)
    if _ends_in_line_comment(trimmed):
        # What follows must stay on another line, or it would become part of the comment.
        return (trimmed if after[0] in "\r\n" else before) + after
    is_left_empty = trimmed[-1] + after.lstrip(_SPACE)[0] in ("{}", "[]")
    return trimmed + (after.lstrip(_SPACE) if is_left_empty else after)


def _ends_in_line_comment(text: str) -> bool:
    """A character added to such a text would be blanked too."""
    return blank_comments(text + "x").endswith(" ")


def _find(plain: str, place: Place) -> _Member:
    start = len(plain) - len(plain.lstrip(_SPACE))
    found = _Member("", start, start, len(plain.rstrip(_SPACE)))
    for key in place:
        found, *others = (member for member in _members(plain, found.value_start) if member.key == key)
        if others:
            raise ValueError(f'"{key}" appears twice in one object')
    return found


def _members(plain: str, opening: int) -> list[_Member]:
    members: list[_Member] = []
    position = _skip(plain, opening + 1)
    while plain[position] not in "]}":
        start = position
        key: str | int = len(members)
        if plain[opening] == "{":
            key, position = _DECODER.raw_decode(plain, position)
            position = _skip(plain, position)
        end = _DECODER.raw_decode(plain, position)[1]
        members.append(_Member(key, start, position, end))
        position = _skip(plain, end)
    return members


def _skip(plain: str, position: int) -> int:
    separator = _SEPARATOR.match(plain, position)
    return separator.end() if separator else position


def _render(text: str, value: Any, indent: str) -> str:
    return json.dumps(value, indent=_indent_step(blank_comments(text))).replace("\n", _line_end(text) + indent)


def _line_end(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _indent_step(plain: str) -> str:
    first = re.search(r'\n([ \t]+)"', plain)
    return first[1] if first else "  "


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]
