"""Keeps the list of checks that are owed: every one after an edit, until each has been seen to pass."""

import os
from typing import Any

from loopwatch.contracts.enforcement import lines
from loopwatch.contracts.enforcement.gates import covers
from loopwatch.contracts.enforcement.ledger import Ledger
from loopwatch.core import shell
from loopwatch.core.observation import EDIT, Observation

HOW = "Run each exactly as written, from the project's root, in the foreground, with no pipe and nothing after it."

_FAILURES = _FAILED, _SHOWS_FAILURE = "it failed", "its output shows a failure"
_INTERPRETERS = ("py", "uv", "poetry", "node", "deno", "bun", "ruby", "perl")
# After one of these, a command may be skipped, or may not be the check that it seems to be.
_ALTERING = frozenset("if elif while until for case ! exit return exec trap alias function export unset".split())  # noqa: SIM905


def attempted(terms: dict[str, Any], command: str) -> str:
    """The id of the first check that a command line holds, wherever it runs and whatever follows it."""
    steps = lines.steps(command, "") if terms["checks"] else []
    return next((check["id"] for check in terms["checks"] if _span(check, steps)), "")


def record(ledger: Ledger, seen: Observation, folder: str, *, overtaken: bool) -> None:
    """Take in a finished call. It began in `folder`, and is `overtaken` if a file changed while it ran."""
    terms, work = ledger.terms, ledger.work
    if not terms["checks"]:
        return
    steps = lines.steps(seen.command, lines.first_folder(seen.call, folder))
    spans = {check["id"]: span for check in terms["checks"] if (span := _span(check, steps))}
    last_edit = _last_edit(terms, seen, steps, {at for span in spans.values() for at in span})
    if last_edit is not None:
        work.update(edits=work["edits"] + 1, owed={check["id"]: "not run since" for check in terms["checks"]})
        if ledger.session["new_turn"]:
            ledger.session.update(new_turn=False, stops={})
    for check in terms["checks"]:
        span = spans.get(check["id"])
        if not span or (last_edit is not None and last_edit > span[0]):
            continue
        flaw = _flaw(check, seen, steps, span, ledger.hook.payload) or ("a file changed while it ran" * overtaken)
        if not flaw:
            work["owed"].pop(check["id"], None)
        # A pass is taken back only when the failure cannot be another command's.
        elif check["id"] in work["owed"] or (work["edits"] and flaw in _FAILURES and len(span) == len(steps)):
            work["owed"][check["id"]] = flaw


def _span(check: dict[str, Any], steps: list[lines.Step]) -> range | None:
    """The steps that are the check, word for word, and the rest of their pipeline."""
    size = len(check["words"])
    for first in reversed(range(len(steps) - size + 1) if size else ()):
        simples = [step.simple for step in steps[first : first + size]]
        words = [simple.words for simple in simples]
        if (words == check["words"] or [_untimed(words[0]), *words[1:]] == check["words"]) and (
            [simple.joiner for simple in simples[:-1]] == check["joiners"]
        ):
            end = first + size
            while end < len(steps) and steps[end - 1].simple.joiner in ("|", "|&"):
                end += 1
            return range(first, end)
    return None


def _untimed(words: list[str]) -> list[str]:
    return words[{"time": 1, "timeout": 2}.get(words[0], 0) :] if words else words


def _same_folder(one: str, other: str) -> bool:
    return one == other or os.path.realpath(one) == os.path.realpath(other)


def _flaw(check: dict[str, Any], seen: Observation, steps: list[lines.Step], span: range, payload: Any) -> str:
    """Why this run of a check is no pass, or ""."""
    if not _same_folder(steps[span[0]].folder, check["folder"]):
        return "it ran in another folder"
    # Claude Code reports exit code 1 from grep, diff and the like as a success, and explains it in this field.
    response = payload.get("tool_response")
    if seen.call.error or (isinstance(response, dict) and response.get("returnCodeInterpretation")):
        return _FAILED
    if seen.failed:
        return _SHOWS_FAILURE
    if seen.call.error is None or seen.call.input.get("run_in_background"):
        return "it was not seen to finish"
    simples = [step.simple for step in steps]
    earlier, later = simples[: span[0]], simples[span[0] + len(check["words"]) - 1 :]
    options = [simple.words for simple in earlier if simple.words[::2] == ["set", "pipefail"]]
    carriers = ("&&", "|", "|&") if options and options[-1][1].startswith("-") else ("&&",)
    if later[-1].joiner == "&" or any(simple.joiner not in carriers for simple in later[:-1]):
        return "what followed it hid its exit code"
    after_brackets = ")" in seen.command.rpartition("".join(check["words"][0][:1]) or " ")[0]
    if any(_casts_doubt(simple, after_brackets) for simple in earlier):
        return "what came before it could have skipped or altered it"
    return ""


def _casts_doubt(earlier: shell.Simple, after_brackets: bool) -> bool:
    if not earlier.argv or earlier.words[0] in _ALTERING or earlier.joiner in ("||", "("):
        return True
    if earlier.words[0] in ("cd", "set"):  # In a subshell, these are soon undone.
        return after_brackets or earlier.joiner in ("|", "&")
    return "".join(earlier.words).count("`") % 2 == 1


def _last_edit(terms: dict[str, Any], seen: Observation, steps: list[lines.Step], checking: set[int]) -> int | None:
    """The last step that changes the project's files, or None. A check's own output is no edit."""
    if seen.kind == EDIT:
        return 0 if seen.changes and any(_matters(terms, path) for path in seen.paths) else None
    has_script = shell.script_writes(seen.command)
    for at in reversed(range(len(steps))):
        for step in () if at in checking else lines.unwrapped(steps[at]):
            effect = lines.writes(step)
            unnamed = effect.unnamed or (has_script and shell.program(step.simple.argv).startswith(_INTERPRETERS))
            if any(_matters(terms, path) for path in ([step.folder] if unnamed else []) + effect.paths):
                return at
    return None


def _matters(terms: dict[str, Any], path: str) -> bool:
    root = terms["root"]
    if not f"{path}/".startswith(root.rstrip("/") + "/"):
        # The project may be known by another name, through a link.
        path, root = (lines.locate(os.path.realpath(name), "") for name in (path, root))
        if not f"{path}/".startswith(root.rstrip("/") + "/"):
            return False
    return not covers(terms["ignore_paths"], path, root)
