"""Splits a command line into its programs, and says whether they write files. It is no shell, and runs nothing."""

import re
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(\#[^\n]*)|(&&|\|\||\|&?|&(?!>)|[;\n()])|([\d&]?(?:<<[-<]?|>>|[<>]&?))|"""
    r"""((?:[^\s;&|<>()'"\\]++|'[^']*+'?|"(?:[^"\\]++|\\.)*+"?|\\[^\n])++)|\\\n""",
    re.DOTALL,
)


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PREFIXES = names("sudo env time command exec nohup nice xargs do then else if while until ! { }")
NO_OPS = names("true : echo printf write-output write-host")
SEARCHES = names("grep egrep fgrep rg ag ack diff cmp test [ [[ which pgrep find lsof findstr select-string")
_VIEWERS = SEARCHES | names(
    "cat head tail less nl sed awk ls ll dir tree pwd wc sort uniq cut tr jq stat file du od xxd "
    "get-content get-childitem select-object"
)
_WRITERS = names(
    "mv cp rm rmdir touch mkdir ln patch tee truncate chmod apply_patch "
    "set-content add-content out-file new-item remove-item move-item copy-item"
)
_GIT_WRITES = names("apply am checkout switch restore reset revert stash merge rebase cherry-pick pull mv rm clean")
_GIT_BOOKKEEPING = names("-b -c list show")  # A new branch, or a look at the stash.
_FORMATTERS = names("black isort format fmt rustfmt")
_DRY_RUN_FLAGS = names("--check --check-only --diff")
QUIET = _VIEWERS | NO_OPS
_WRITE_FLAGS = names("--fix --write --in-place")
_SCRIPT_WRITES = (".write_text(", ".write_bytes(", "writeFile", ", 'w')", ', "w")', ",'w')", ',"w")', ".writelines(")


class Simple(NamedTuple):
    """One program with its arguments."""

    words: list[str]  # Unquoted, as typed: with any leading assignments and wrappers such as `sudo`.
    targets: list[str]  # The files that its output is redirected to.
    joiner: str  # What follows it: "&&", "||", "|", ";", "&", a line feed, a bracket, or "" at the end.

    @property
    def argv(self) -> list[str]:
        """The words from the program on."""
        index = 0
        while index < len(self.words):
            word = self.words[index]
            if word == "timeout":
                index += 1
            elif word not in _PREFIXES and "=" not in word and not (index and word.startswith("-")):
                break
            index += 1
        return self.words[index:]


def _unquote(word: str) -> str:
    if word[0] in "'\"" and word.find(word[0], 1) == len(word) - 1:
        return word[1:-1]
    return word.replace("'", "").replace('"', "")


def split(command: str) -> list[Simple]:
    """The simple commands of a command line, without comments and the bodies of here-documents."""
    found: list[Simple] = []
    words: list[str] = []
    targets: list[str] = []
    here_documents: list[str] = []
    redirect, position = "", 0
    while match := _TOKEN.search(command, position):
        position = match.end()
        _comment, joiner, operator, word = match.groups()
        if word:
            if not redirect:
                words.append(_unquote(word))
            elif redirect.endswith(("<<", "<<-")) and redirect != "<<<":
                here_documents.append(_unquote(word).lstrip("\\"))
            elif redirect.endswith(">"):
                targets.append(_unquote(word))
            redirect = ""
        elif operator:
            redirect = operator
        elif joiner:
            if words or targets:
                found.append(Simple(words, targets, joiner))
                words, targets = [], []
            elif found and found[-1].joiner == ")":
                found[-1] = found[-1]._replace(joiner=joiner)
            while joiner == "\n" and here_documents:
                position = _skip_past_line(command, position, here_documents.pop(0))
    return [*found, Simple(words, targets, "")] if words or targets else found


def _skip_past_line(text: str, position: int, wanted: str) -> int:
    while (end := text.find("\n", position)) >= 0:
        line, position = text[position:end], end + 1
        if line.strip() == wanted:
            return position
    return len(text)


def program(argv: list[str]) -> str:
    return argv[0].rpartition("/")[2].lower() if argv else ""


def git_action(argv: list[str]) -> str:
    arguments = argv[3:] if argv[1:2] in (["-C"], ["-c"]) else argv[1:]
    return next((word for word in arguments if not word.startswith("-")), "")


def writes_files(simple: Simple) -> bool:
    argv = simple.argv
    name = program(argv)
    if any(not target.startswith("/dev/") and target not in ("$null", "NUL") for target in simple.targets):
        return True
    if name == "git":
        return git_action(argv) in _GIT_WRITES and _GIT_BOOKKEEPING.isdisjoint(argv[-2:])
    if not _FORMATTERS.isdisjoint(argv[:4]) and name not in QUIET:
        return _DRY_RUN_FLAGS.isdisjoint(argv)
    if name == "gofmt":
        return "-w" in argv
    if name in ("sed", "perl") and any(word.startswith(("-i", "-pi", "-Ei", "-0pi")) for word in argv):
        return True
    return name in _WRITERS or not _WRITE_FLAGS.isdisjoint(argv)


def script_writes(command: str) -> bool:
    """Whether a script inside the command line visibly writes a file."""
    return any(clue in command for clue in _SCRIPT_WRITES)
