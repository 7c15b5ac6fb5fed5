"""A program's own tools get the verdicts that `Bash`, `Read`, `Edit` and `Write` get."""

import pytest

from loopwatch import LoopGuard, LoopGuardConfig

FAILURE = "FAILED tests/test_total.py::test_total - AssertionError: assert 41 == 42\n1 failed in 0.1s"
CONFIG = LoopGuardConfig(
    tool_kinds={"launch": "shell", "peek": "read", "store": "write", "run_query": "other"},
    tool_arguments={
        "amend": {"target": "path", "before": "old", "after": "new"},
        "store": {"name": "path", "body": "content"},
        "remote": {"line": "command"},
    },
)


def detections(calls, config=CONFIG):
    """The number of each call that was remarked on, and the rule that did it."""
    events, found = [], []
    guard = LoopGuard(config, bus=events.append)
    for number, (tool, arguments, result) in enumerate(calls):
        if not guard.check_call(tool, arguments).blocked:
            guard.record_result(tool, arguments, result)
        found += [(number, event["reason_type"]) for event in events[::2]]
        events.clear()
    return found


def call(signature, values, result):
    tool, *names = signature.split()
    return tool, dict(zip(names, values, strict=True)), result


def patching(shell, edit):
    """Ten rounds of one line changed, and the same failure."""
    for n in range(10):
        values = ["total.py", f"return x + {n}", f"return x + {n + 1}"]
        yield call(edit, values if len(edit.split()) == 4 else values[::2], "Done.")
        yield call(shell, ["pytest -q"], FAILURE)


@pytest.mark.parametrize(
    ("shell", "edit"),
    [
        ("run_shell command", "edit_file path old_string new_string"),
        ("run_shell cmd", "edit_file path old new"),
        ("terminal command", "modify filename old_text new_text"),
        ("launch line", "amend target before after"),
        ("remote line", "amend target before after"),
    ],
)
def test_ten_rounds_of_edit_and_failure_are_the_same_under_any_names(shell, edit):
    expected = detections(patching("Bash command", "Edit file_path old_string new_string"))
    assert detections(patching(shell, edit)) == expected != []


@pytest.mark.parametrize("write", ["write_file path content", "store name body"])
def test_rewrites_are_the_same_under_any_names(write):
    expected = detections(patching("Bash command", "Write file_path content"))
    assert detections(patching("Bash command", write)) == expected != []


@pytest.mark.parametrize("read", ["read_file path", "peek where"])
def test_a_file_that_quotes_an_error_is_read_and_has_not_failed(read):
    guard = LoopGuard(CONFIG)
    note = [guard.record_result(*call(read, ["notes.txt"], "Error: an example")) for _ in range(3)][-1].reason
    assert "notes.txt" in note and "failed" not in note


@pytest.mark.parametrize(("config", "has_failed"), [(LoopGuardConfig(), True), (CONFIG, False)])
def test_a_tool_can_be_declared_no_shell(config, has_failed):
    guard, query = LoopGuard(config), {"command": "select message from log"}
    note = [guard.record_result("run_query", query, "Fetched:\n" + FAILURE) for _ in range(3)][-1].reason
    assert note and ("test_total" in note) == has_failed


@pytest.mark.parametrize("place", ["host", "cwd"])
def test_one_command_in_many_places_is_no_repeat(place):
    assert (
        detections([("exec", {"command": "git pull", place: f"web{n}"}, "Already up to date.") for n in range(6)]) == []
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tool_kinds": {"launch": "Bash"}}, "must be one of shell, read, edit, write, other, not 'Bash'"),
        ({"tool_kinds": ["launch"]}, "tool_kinds must be a mapping"),
        ({"tool_arguments": {"amend": "path"}}, "a mapping of mappings"),
        ({"tool_arguments": {"amend": {"path": "target"}}}, r"\['amend'\]\['path'\] must be one of command, path"),
    ],
)
def test_a_bad_mapping_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        LoopGuardConfig(**options)
