"""Rules about what is left behind."""

from loopwatch.contracts.findings import WARNING
from loopwatch.contracts.rules.rule import Rule, required

_CHECKS = {
    "no-trace": required("record.events", "No events are traced.", 'List them in "events", such as "tool calls".'),
    "no-masking": required("record.mask", "Nothing is masked in the record.", 'List it in "mask", such as "secrets".'),
    "no-undo": required("record.undo", "There is no way to undo the loop's changes.", 'Say how in "undo".'),
    "no-resume": required("record.resume", "There is no way to resume an interrupted run.", 'Say how in "resume".'),
}

RULES = tuple(Rule(code, WARNING, check) for code, check in _CHECKS.items())
