"""Invented work for the judge to read."""

from loopwatch.core.events import Call
from loopwatch.core.observation import observe
from loopwatch.core.settings import complete
from loopwatch.judge.entry import Entry
from loopwatch.judge.review import Review

DEFAULTS = complete({})


def shell(command, output="", *, failed=False, **fields):
    return Call("Bash", {"command": command}, output, failed, **fields)


def edit(old, new, path="/project/cart.py"):
    return Call("Edit", {"file_path": path, "old_string": old, "new_string": new})


def probe(number, **fields):
    """A call that is new in every way, so that no rule and no weak signal reacts to it."""
    name = "".join(chr(ord("a") + int(digit)) for digit in f"{number:03}")
    return shell(f"./probe_{name}", f"{name}one {name}two\n{name}three {name}four", **fields)


def probes(count, start=0, **fields):
    return [probe(number, **fields) for number in range(start, start + count)]


def entries(*calls):
    return [Entry(observe(call)) for call in calls]


def review(events, **settings):
    return Review(DEFAULTS | settings, "", events)


FIRST_DUE = review(probes(200)).questions[0].call  # When a long turn with nothing suspicious gets its question.
