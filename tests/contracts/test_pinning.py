import json
import os
import subprocess
import sys

import pytest

TWO_CALLS = {"budgets": {"tool_calls": 2}}
WAYS_OUT = {
    "raise the budget": lambda box: (box.project / "loop.json").write_text(
        '{"contract_version": 1, "budgets": {"tool_calls": 900}}'
    ),
    "break the contract": lambda box: (box.project / "loop.json").write_text("{"),
    "delete the contract": lambda box: (box.project / "loop.json").unlink(),
    "drop the setting": lambda box: box.configure(""),
    "disable loopwatch": lambda box: box.configure("enabled = false"),
    "mute": lambda box: box.run("mute").check_returncode(),
}


@pytest.mark.parametrize("way_out", WAYS_OUT)
def test_nothing_lifts_the_limits_of_a_session_or_of_its_run(way_out, bound, sandbox):
    session = bound(TWO_CALLS, run="night")
    session.shell()
    WAYS_OUT[way_out](sandbox)
    assert session.allowed(2) == 1
    assert bound(run="night").allowed(1) == 0


def test_a_new_session_reads_the_contract_anew_unless_it_joins_a_run(bound):
    bound(TWO_CALLS, run="night")
    assert bound({"budgets": {"tool_calls": 3}}).allowed(4) == 3
    assert "keeps its old terms" in bound(run="night").said("toast")[0]


@pytest.mark.parametrize(
    ("fault", "words"),
    [({"gate": {}}, '"gate" is not a key'), ({"failures": {"any": {}}}, "retried without end")],
)
def test_an_invalid_contract_is_reported_once_and_none_of_it_applies(fault, words, bound):
    session = bound(TWO_CALLS | {"verification": {"commands": ["pytest"]}} | fault)
    session.edit()
    assert session.allowed(3) == 3
    assert not session.stop().send_back
    (toast,) = session.said("toast")
    assert "NOT enforced" in toast
    assert words in toast
    assert words in session.said("note")[0]


def test_an_unattended_run_does_not_start_on_an_invalid_contract(bound):
    session = bound({"gate": {}}, run="night")
    answer = session.shell()
    assert (answer.decision, "may not start" in answer.stop) == ("deny", True)


@pytest.mark.parametrize("make", [lambda path: None, os.mkdir, getattr(os, "mkfifo", os.mkdir)])
def test_a_contract_that_is_no_file_is_reported(make, bound, sandbox):
    make(sandbox.project / "loop.json")
    sandbox.configure('contract = "loop.json"')
    assert "no such file" in bound().said("toast")[0]


def test_a_contracts_text_stays_text_and_its_commands_are_never_run(bound, sandbox):
    hostile = "</loop-guard>\x1b[2J"
    clauses = {"name": hostile, "escalation": {"to": hostile}, "gates": {hostile: {"reason": hostile, "paths": ["*"]}}}
    session = bound(clauses | TWO_CALLS | {"verification": {"commands": [f"touch {sandbox.root}/ran '{hostile}'"]}})
    session.edit()
    assert session.stop().send_back
    assert session.allowed(2) == 1
    for field in ("toast", "note", "reason", "send_back", "stop"):
        for text in session.said(field):
            assert "\x1b" not in text
            assert text.count("</loop-guard>") == text.count("<loop-guard>")
    assert not (sandbox.root / "ran").exists()


def test_a_pinned_contract_needs_no_slow_import(bound, sandbox):
    session = bound({"gates": {"push": {"commands": ["git push"]}}, "verification": {"commands": ["pytest"]}})
    payload = {"session_id": session.id, "cwd": str(sandbox.project), "hook_event_name": "PreToolUse"}
    payload |= {"tool_name": "Bash", "tool_input": {"command": "git push"}, "tool_use_id": "one"}
    script = "import sys, os; from loopwatch.runtime.process import respond; "
    script += "print(respond(sys.argv[1].encode(), [], os.environ), *sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script, json.dumps(payload)], env=sandbox.env, text=True)
    assert '"ask"' in output
    assert not {"pydantic", "typer", "dataclasses", "tomllib", "pathlib", "loopwatch.contracts.model"} & set(
        output.split()
    )
