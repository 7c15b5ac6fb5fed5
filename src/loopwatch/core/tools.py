"""Tells what kind of tool a call is by its arguments, since every harness has names of its own."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from loopwatch.core.events import Call
from loopwatch.core.shell import names

SHELL, READ, EDIT, OTHER = "shell", "read", "edit", "other"
WRITE = "write"  # An edit that replaces the whole file. Observations call it an EDIT.

PATH_KEYS = ("file_path", "notebook_path", "path", "filePath", "filepath", "file", "filename", "target_file")
OLD_KEYS = ("old_string", "old_source", "old_str", "old_text", "oldText", "oldString", "old", "search")
WHOLE_KEYS = ("content", "contents", "file_text", "text")
NEW_KEYS = (
    *("new_string", "new_source", "new_str", "new_text", "newText", "newString", "new", "replace", "replacement"),
    *WHOLE_KEYS,
)
PATCH_KEYS = ("input", "patch", "patchText", "diff")
_COMMAND_KEYS = ("command", "cmd")
_RANGE_KEYS = names("offset limit start_line end_line view_range")
_EDITOR_COMMANDS = {"view": READ, "create": WRITE, "str_replace": EDIT, "insert": EDIT, "undo_edit": EDIT}

_SHELL_WORDS = names("bash shell sh powershell pwsh terminal exec execute run command cmd")
_SHELL_OPTIONS = names("command cmd description timeout timeout_ms cwd workdir")
_READ_WORDS = names("read view open cat")
_WRITE_WORDS = names("write create save overwrite")
_EDIT_WORDS = names("edit patch replace insert append")
_LOOK_WORDS = names("read search grep glob find list ls get fetch view snapshot")
_POLL_WORDS = names("output poll status wait stdin sleep monitor background")
_CHANGE_WORDS = names("set create update add delete remove post send put") | _EDIT_WORDS
_DELEGATES = names("agent task")


def first_text(arguments: Mapping[str, Any], keys: tuple[str, ...]) -> str | None:
    for key in keys:
        if isinstance(value := arguments.get(key), str):
            return value
    return None


def path_argument(arguments: Mapping[str, Any]) -> str:
    return first_text(arguments, PATH_KEYS) or ""


def command_argument(arguments: Mapping[str, Any]) -> str:
    """A command line, which some tools take as a list of words."""
    for key in _COMMAND_KEYS:
        value = arguments.get(key)
        if isinstance(value, str):
            return value
        if isinstance(value, list) and all(isinstance(word, str) for word in value):
            return str(value[2]) if len(value) == 3 and value[1] in ("-c", "-lc") else " ".join(value)
    return ""


@lru_cache(maxsize=256)
def _words(tool: str) -> frozenset[str]:
    """The whole words of a name, without its server's: `mcp__ci__getRunStatus` has get, run and status."""
    name = tool[-100:].rpartition("__")[2]
    spaced = (f" {char}" if char.isupper() and before.islower() else char for before, char in zip(f" {name}", name))  # noqa: B905
    return names("".join(char if char.isalpha() else " " for char in "".join(spaced)).lower())


def kind_of(call: Call) -> str:
    if call.kind:
        return call.kind
    arguments, words = call.input, _words(call.tool)
    command, path = command_argument(arguments), path_argument(arguments)
    if path and command in _EDITOR_COMMANDS:
        return _EDITOR_COMMANDS[command]
    if command and (words & _SHELL_WORDS or arguments.keys() <= _SHELL_OPTIONS):
        return SHELL
    if path:
        return _kind_with_path(arguments, words)
    patch = first_text(arguments, PATCH_KEYS) or ""
    is_patch = "*** Begin Patch" in patch[:100] or (bool(words & _EDIT_WORDS) and "\n+++ " in patch[:1000])
    return EDIT if is_patch else OTHER


def _kind_with_path(arguments: Mapping[str, Any], words: frozenset[str]) -> str:
    replaces = first_text(arguments, OLD_KEYS) is not None and first_text(arguments, NEW_KEYS) is not None
    if replaces or words & _EDIT_WORDS or isinstance(arguments.get("edits"), list):
        return EDIT
    has_content = first_text(arguments, WHOLE_KEYS) is not None
    if "write" in words or (has_content and (words & _WRITE_WORDS or len(arguments) == 2)):
        return WRITE
    pages = not _RANGE_KEYS.isdisjoint(arguments) and not search_terms(arguments)
    return READ if pages or words & _READ_WORDS else OTHER


def search_terms(arguments: Mapping[str, Any]) -> str:
    return first_text(arguments, ("pattern", "query", "regex", "q", "search_term")) or ""


def looks(tool: str) -> bool:
    words = _words(tool)
    return not words.isdisjoint(_LOOK_WORDS) and words.isdisjoint(_CHANGE_WORDS)


def polls(tool: str) -> bool:
    words = _words(tool)
    reads_a_shell = "read" in words and not words.isdisjoint(_SHELL_WORDS)
    return reads_a_shell or (not words.isdisjoint(_POLL_WORDS) and words.isdisjoint(_CHANGE_WORDS))


def delegates(call: Call) -> bool:
    """Whether it hands a task to a subagent."""
    return call.tool.lower() in _DELEGATES or ("agent" in _words(call.tool) and "prompt" in call.input)


def typed_input(call: Call) -> str:
    """What a call types into a process that is already running."""
    return (first_text(call.input, ("chars", "input", "keys")) or "") if polls(call.tool) else ""
