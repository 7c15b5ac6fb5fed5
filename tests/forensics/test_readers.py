import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.invented_logs import Log
from loopwatch.clients.records import Usage
from loopwatch.core.events import Call, Compact, Notification, Text, Turn
from loopwatch.forensics import rows
from loopwatch.forensics.reading.sessions import open_log
from tests.forensics.samples import LOGS, calls_in, pi_go, pi_go_call, read_rows, report_on, write_rows


@pytest.mark.parametrize(
    ("name", "client", "model", "calls", "failed", "refused", "tokens", "turns"),
    [
        ("claude_compacted", "claude-code", "claude-opus-5-6", 4, 0, 0, 990_670, 3),
        ("codex_code_mode", "codex", "gpt-6.3-astra", 8, 3, 1, 8400, 1),
        ("codex_direct", "codex", "gpt-5.5", 15, 7, 0, 15_750, 1),
        ("copilot", "copilot", "mock-model", 12, 3, 2, 14_700, 2),
        ("gemini", "gemini", "gemini-3.1-pro-preview", 17, 8, 1, 16_800, 1),
        ("gemini_subagent", "gemini", "gemini-3.1-pro-preview", 2, 1, 0, 2100, 1),
        ("qwen", "qwen", "qwen3-coder-plus", 10, 2, 2, 11_550, 1),
    ],
)
def test_captured_logs(name, client, model, calls, failed, refused, tokens, turns):
    session, report = open_log(LOGS / f"{name}.jsonl"), report_on(LOGS / f"{name}.jsonl")
    assert (report.client, report.model, report.total.tokens) == (client, model, tokens)
    assert (report.calls, report.failed_calls, report.refused_calls) == (calls, failed, refused)
    assert sum(isinstance(event, Turn) for event in session.events()) == turns
    assert session.skipped == []


@pytest.mark.parametrize("name", ["codex_code_mode", "codex_direct", "copilot", "gemini", "qwen"])
def test_one_failure_reads_the_same_from_every_client(name):
    call = next(call for call in calls_in(LOGS / f"{name}.jsonl") if call.error)
    assert (call.tool, call.input) == ("Bash", {"command": "sh test.sh"})
    assert sorted(call.output.splitlines()) == [
        "Exit code 1",
        "FAILED test_add: expected 3, got -1",
        "collected 1 item",
    ]


@pytest.mark.parametrize("name", ["codex_direct", "gemini"])
def test_only_the_calls_of_one_response_share_a_batch(name):
    calls = calls_in(LOGS / f"{name}.jsonl")
    together = [call.input["command"] for call in calls if sum(other.batch == call.batch for other in calls) > 1]
    assert together == ["echo p1", "echo p2; exit 2"]


def test_a_long_codex_command_fails_once_with_all_of_its_output():
    *polls, command = calls_in(LOGS / "codex_direct.jsonl")[8:11]
    assert [(poll.tool, poll.error) for poll in polls] == [("write_stdin", False)] * 2
    assert (command.tool, command.output, command.error) == ("Bash", "Exit code 3\nstart\nend\n", True)


def test_early_codex_wraps_results_in_json(tmp_path):
    arguments, output = {"command": ["bash", "-lc", "make"]}, {"output": "no rule", "metadata": {"exit_code": 2}}
    payloads = [
        {"type": "function_call", "name": "shell", "call_id": "c", "arguments": json.dumps(arguments)},
        {"type": "function_call_output", "call_id": "c", "output": json.dumps(output)},
    ]
    (call,) = calls_in(write_rows(tmp_path / "log", [{"type": "response_item", "payload": item} for item in payloads]))
    assert call[:4] == ("Bash", {"command": "make"}, "Exit code 2\nno rule", True)


def test_claude_code_turns_compactions_and_unanswered_calls(tmp_path):
    with Log(tmp_path) as log:
        log.prompt()
        log.prompt("<task-notification>done</task-notification>")
        log.prompt("Base directory for this skill", isMeta=True)
        log.row("system", subtype="compact_boundary")
        log.prompt("This session is being continued", isCompactSummary=True)
        log.response({"type": "thinking", "thinking": "Hm."}, log.use("Bash", {"command": "sleep 99"}))
        log.prompt("[Request interrupted by user]")
    events = list(open_log(log.path).events())
    assert list(map(type, events)) == [Turn, Notification, Compact, Text, Call]
    assert events[-1].refused


def test_subagents_are_merged_in_time_and_kept_apart(tmp_path):
    with Log(tmp_path) as log, log.subagent("a1") as first, log.subagent("a2") as second:
        for agent in [first, log, second] * 2:
            agent.fail(1)
    assert [call.agent_id for call in calls_in(log.path)] == ["a1", None, "a2"] * 2
    assert report_on(log.path).loops == []
    first.path.rename(tmp_path / first.path.name)  # Where earlier versions put it.
    assert len(calls_in(log.path)) == 6


def test_usage_counts_once_for_a_message_and_at_its_final_size(tmp_path):
    with Log(tmp_path) as log:
        log.call("Bash", {"command": "ls"}, "a", words=[{"type": "text", "text": "Looking."}])
    written = read_rows(log.path)
    written[0]["message"]["usage"]["output_tokens"] = 1
    report = report_on(write_rows(log.path, written * 2))
    assert (report.calls, report.total.tokens) == (1, 1000)


@pytest.fixture
def gemini_document(tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "_CHUNK", 50)
    header, *rest = read_rows(LOGS / "gemini.jsonl")
    messages = {row["id"]: row for row in rest if "id" in row}
    (tmp_path / "chat.json").write_text(json.dumps(header | {"messages": list(messages.values())}, indent=2))
    return tmp_path / "chat.json"


def test_geminis_document_reads_like_its_lines(gemini_document):
    assert calls_in(gemini_document) == calls_in(LOGS / "gemini.jsonl")


def test_a_cut_document_keeps_its_first_messages(gemini_document):
    gemini_document.write_text(gemini_document.read_text().partition("missing.py")[0])
    session = open_log(gemini_document)
    assert sum(isinstance(event, Call) for event in session.events()) == 4
    assert "cut off" in session.skipped[0].reason


def test_pi_go(tmp_path):
    first, first_result = pi_go_call("bash", {"command": "go test"}, {"stdout": "FAIL", "exit_code": 1})
    second, second_result = pi_go_call("read", {"file_path": "a.go"}, {"error": "no such file"})
    last = pi_go_call("grep", {"pattern": "x"}, {"matches": []})
    path = pi_go(
        tmp_path / "a.log", first, second, second_result, first_result, *last, ("error", "agent loop aborted: x")
    )
    read, bash, grep = calls_in(path)
    assert (read.tool, read.error, bash.output, grep.error) == ("Read", True, "Exit code 1\nFAIL", False)
    assert read.batch == bash.batch != grep.batch
    assert (report_on(path).aborts, report_on(path).model) == (["agent loop aborted: x"], "model-a")


def test_damaged_rows_cost_only_themselves(tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "MAX_ROW", 5000)
    with Log(tmp_path) as log:
        log.fail(1)
        log.row("hologram")
        log.row("assistant", message=None)
        log.say("long " * 5000)
        log.fail(1)
        log.file.write('{"type": "assistant", "mess')
    session = open_log(log.path)
    assert sum(isinstance(event, Call) for event in session.events()) == 2
    assert [(skip.line, skip.reason[:16]) for skip in session.skipped] == [
        (3, "unknown row type"),
        (4, "a row of an unex"),
        (5, "longer than 0 MB"),
        (8, "the last line is"),
    ]


@settings(max_examples=40)
@given(st.sampled_from(sorted(LOGS.iterdir())), st.randoms(use_true_random=True))
def test_values_of_the_wrong_type_never_cost_the_file(tmp_path_factory, path, random):
    def spoil(value):
        if random.random() < 0.03:
            return random.choice([None, 7, "text", [], [None], {}, {"a": 1}, True, "\ud800"])
        if isinstance(value, dict):
            return {key: spoil(item) for key, item in value.items()}
        return list(map(spoil, value)) if isinstance(value, list) else value

    written = read_rows(path)
    spoiled = write_rows(tmp_path_factory.getbasetemp() / "spoiled", written[:6] + list(map(spoil, written[6:])))
    report = report_on(spoiled)
    assert report.client == report_on(path).client
    assert report.failed_calls + report.refused_calls <= report.calls


@pytest.mark.parametrize("name", ["claude_compacted", "codex_code_mode", "codex_direct", "copilot", "gemini"])
def test_every_token_is_billed_once(name):
    usages = [record for record in open_log(LOGS / f"{name}.jsonl").records() if isinstance(record, Usage)]
    assert sum(sum(usage.billed or ()) for usage in usages) == sum(usage.tokens for usage in usages) > 0
