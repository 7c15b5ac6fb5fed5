"""Real hook processes, given what Claude Code sends."""

import json
import subprocess
import sys

import pytest

from tests.runtime.payloads import ERROR, Session, captured, new_id, note_in, toast_in
from tests.sandbox import FIXTURES, REPOSITORY

SUBAGENT = {"agent_id": "a553dd7837ee47625", "agent_type": "Explore"}


def repeated(sandbox, name, times):
    """The answers to a captured payload, sent as that many different calls."""
    answers = []
    for _ in range(times):
        payload = captured(name)
        for call in payload.get("tool_calls", [payload]):
            call["tool_use_id"] = new_id()
        answers.append(sandbox.hook(payload))
    return answers


def test_every_captured_payload_is_understood(sandbox, session):
    for path in (FIXTURES / "payloads/claude-code").iterdir():
        assert sandbox.hook(captured(path.stem, session_id=path.stem)) == {}
    assert not (session.state / "faults.jsonl").exists()


@pytest.mark.parametrize(
    ("name", "times", "said"),
    [
        ("PostToolUseFailure_bash_exit1", 3, "AssertionError: -1 != 5"),
        ("PostToolUseFailure_bash_exit1_v2.1.80", 3, "`exit 1` failed 3 times"),
        ("PostToolUseFailure_bash_large_output_exit1", 3, "failed 3 times"),
        ("PostToolBatch_bash_exit1", 3, "AssertionError: -1 != 5"),
        ("PostToolBatch_edit_old_string_not_found", 3, "An edit of `calc.py` was refused 3 times"),
        ("PostToolUse_bash_pytest_masked_by_tail", 3, "assert -1 == 5"),
        ("PostToolUse_glob_tool", 3, "`Glob *.py` gave the same result 3 times"),
    ],
)
def test_a_repeat_gets_one_toast_and_one_note(sandbox, name, times, said):
    *quiet, nudge, after = repeated(sandbox, name, times + 1)
    assert not any([*quiet, after])
    assert set(nudge) == {"systemMessage", "hookSpecificOutput"}
    assert nudge["hookSpecificOutput"]["hookEventName"] == name.partition("_")[0]
    assert said in note_in(nudge)
    assert "\n" not in toast_in(nudge)


@pytest.mark.parametrize("name", ["PostToolBatch_bash_deny_rule", "PostToolBatch_denied_by_hook"])
def test_denied_calls_are_quiet(sandbox, name):
    assert not any(repeated(sandbox, name, 5))


def test_a_denial_in_unknown_words_is_quiet(session):
    session.succeed()
    for _ in range(5):
        assert not session.event("PostToolBatch", tool_calls=[session.call("", tool_response="Not today.")])


@pytest.mark.parametrize(
    ("tool", "response"),
    [
        ("Bash", lambda number: {"timedOutAfterMs": 1000, "backgroundTaskId": f"task{number}"}),
        ("Agent", lambda number: {"agentId": f"a{number}", "totalTokens": number, "content": [{"text": "No idea."}]}),
    ],
)
def test_the_clients_bookkeeping_does_not_hide_a_repeat(session, tool, response):
    answers = [session.send(session.call("PostToolUse", tool_name=tool, tool_response=response(n))) for n in range(3)]
    assert "gave the same result 3 times" in note_in(answers[-1])


def test_interrupted_calls_are_quiet(session):
    assert not session.fail(3, is_interrupt=True)


def test_a_call_that_comes_twice_and_in_a_batch_counts_once(session):
    nudged = []
    for _ in range(3):
        failure = session.failure()
        batch = session.payload("PostToolBatch", tool_calls=[failure | {"tool_response": ERROR}])
        nudged += [bool(session.send(payload)) for payload in (failure, failure, batch, batch)]
    assert nudged == [False] * 8 + [True, False, False, False]


def test_a_batch_counts_a_failure_once(session):
    session.event("PostToolBatch", tool_calls=[])
    assert not any(session.fail() for _ in range(4))


def test_the_first_batch_is_known_from_the_log(session):
    failures = [session.failure(f"pytest test_{name}.py") for name in "abcd"]
    session.says(*({"type": "tool_use", "id": failure["tool_use_id"]} for failure in failures))
    assert not any(map(session.send, failures))


def test_a_prompt_starts_a_turn_but_a_notification_or_a_compaction_does_not(session):
    session.fail(2)
    session.prompt()
    assert not session.fail(2)
    session.send(captured("UserPromptSubmit_background_agent_finished", session_id=session.id))
    handed_over = session.event("SessionStart", source="compact")
    assert "`pytest -q` failed 4 times, last with: AssertionError" in note_in(handed_over)
    assert "failed 3 times" in note_in(session.fail())


def test_sessions_count_apart(sandbox, session):
    session.fail(2)
    assert not Session(sandbox, "session-2").fail()


def test_a_subagent_gets_the_note_and_the_person_gets_the_toast_from_its_parent(session):
    nudge = session.fail(3, **SUBAGENT)
    assert "failed 3 times" in note_in(nudge)
    assert "systemMessage" not in nudge
    assert nudge["terminalSequence"].startswith("\x1b]9;loopwatch: subagent Explore (a553dd78): ")
    parent = session.succeed()
    assert toast_in(parent).startswith("loopwatch: subagent Explore (a553dd78): `pytest -q` failed 3 times")
    assert not note_in(parent)
    assert not session.event("Stop")


def test_only_the_new_tail_of_the_log_is_read(session):
    thought = {"type": "thinking", "thinking": "So the lock belongs in the caller, or not. " * 20}
    session.says(thought)
    session.event("SessionStart", source="resume")
    assert not session.succeed("ls a")
    session.says(thought)
    assert "thinking repeated one passage 20 times" in note_in(session.succeed("ls b"))
    session.prompt()
    assert not session.succeed("ls c")


def test_at_a_stop_there_is_only_a_toast_and_the_note_is_held(session):
    for _ in range(4):
        session.says({"type": "text", "text": "The nightly run is still going. Nothing to add."})
        answer = session.event("Stop", stop_hook_active=True)
    assert list(answer) == ["systemMessage"]
    assert "said much the same 4 times" in note_in(session.prompt())


def test_the_project_is_pinned_when_the_agent_changes_folder(sandbox, session):
    sandbox.configure("fail_limit = 2")
    session.prompt()
    assert session.fail(2, cwd=str(sandbox.home))


@pytest.mark.parametrize("script", ["turn_start.py", "post_tool_use.py"])
def test_the_scripts_are_the_same_hook(sandbox, session, script):
    def run(*flags):
        command = [sys.executable, *flags, REPOSITORY / "hooks" / script]
        done = subprocess.run(
            command, input=json.dumps(session.failure()), env=sandbox.env, capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    session.fail(2)
    assert run("-S") == ""  # As if the package had been removed.
    assert "failed 3 times" in note_in(json.loads(run()))
