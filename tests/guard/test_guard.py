import dataclasses
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from types import MappingProxyType

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.guard_speed import size_of
from loopwatch import LoopGuard, LoopGuardConfig, LoopVerdict


def guard_with(**options):
    return LoopGuard(LoopGuardConfig(**options))


def blocks(guard, tools, results=None):
    """Call tools named by one letter each. Returns the letters, with x for each call that was blocked."""
    marks = ""
    for number, tool in enumerate(tools):
        blocked = guard.check_call(tool, {}).blocked
        if results and not blocked:
            guard.record_result(tool, {}, results(number))
        marks += "x" if blocked else tool
    return marks


def same(number):
    return "pending"


def changing(number):
    return f"{number} rows done"


def test_the_names_and_defaults_are_those_that_openjarvis_users_know():
    assert LoopGuardConfig() == LoopGuardConfig(True, 3, 6, 5, 100)
    assert [field.name for field in dataclasses.fields(LoopGuardConfig)][:6] == [
        *("enabled", "max_identical_calls", "ping_pong_window", "poll_tool_budget", "max_context_messages"),
        "warn_before_block",
    ]
    assert dataclasses.asdict(LoopVerdict()) == {"blocked": False, "reason": "", "warned": False}


@pytest.mark.parametrize("results", [None, same])
@pytest.mark.parametrize(
    ("options", "tools", "expected"),
    [
        ({}, "AAAAAA", "AAAxxx"),
        ({"max_identical_calls": 1}, "AAB", "AxB"),
        ({"max_identical_calls": 8}, "A" * 9, "A" * 8 + "x"),
        ({}, "ABABABC", "ABAxxxC"),
        ({}, "ABCABCA", "ABCABxx"),
        ({}, "ABCDABCD", "ABCDABCD"),
        ({"ping_pong_window": 8}, "ABCDABCD", "ABCDABCx"),
        ({"ping_pong_window": 4}, "ABCABC", "ABCABC"),
        ({"ping_pong_window": 0}, "ABAB", "ABAB"),
        ({"polling_tools": ["P"]}, "PPPPPPP", "PPPPPxx"),
        ({"polling_tools": ["P", "S"]}, "PSPSPSPS", "PSPSPSPS"),
        ({"enabled": False}, "AAAAABAB", "AAAAABAB"),
    ],
)
def test_which_calls_are_blocked(options, tools, expected, results):
    assert blocks(guard_with(**options), tools, results) == expected


@pytest.mark.parametrize("tools", ["A" * 30, "AB" * 15, "ABC" * 10, "P" * 30])
def test_changing_results_are_progress(tools):
    assert blocks(guard_with(polling_tools=["P"]), tools, changing) == tools


def test_without_results_identical_calls_count_across_other_calls():
    assert blocks(LoopGuard(), "ABACADA") == "ABACADx"


@pytest.mark.parametrize("noise", [lambda n: f"failed in {n}.5s", lambda n: ("on", "off")[n % 2]])
def test_noise_and_results_that_only_alternate_are_not_progress(noise):
    assert blocks(LoopGuard(), "A" * 8, noise).endswith("xxx")


def test_a_call_is_allowed_again_after_new_work_but_not_after_a_new_failure():
    guard = LoopGuard()
    assert blocks(guard, "TTTT", same) == "TTTx"
    guard.record_result("write_file", {"path": "a", "text": "1"}, OSError("read-only"))
    assert blocks(guard, "T", same) == "x"
    guard.record_result("write_file", {"path": "b", "text": "1"}, "ok")
    assert blocks(guard, "T", same) == "T"


def test_recording_the_refusal_as_a_result_does_not_lift_it():
    guard = LoopGuard()
    blocks(guard, "AAA", same)
    for _ in range(5):
        verdict = guard.check_call("A", {})
        assert verdict.blocked
        guard.record_result("A", {}, f"Loop guard: {verdict.reason}", error=True)


def test_reading_and_editing_fifty_different_files_is_never_remarked_on():
    events = []
    without_results, with_results = LoopGuard(bus=events.append), LoopGuard(bus=events.append)
    for number in range(50):
        for tool, result in (("read_file", f"contents {number}"), ("edit_file", "ok")):
            arguments = {"path": f"src/module_{number}.py"}
            assert without_results.check_call(tool, arguments) == with_results.check_call(tool, arguments)
            with_results.record_result(tool, arguments, result)
    assert events == []


def test_only_a_polling_tool_has_a_budget_and_it_holds_whatever_the_arguments():
    guard = guard_with(polling_tools={"status"})
    assert not any(guard.check_call("search", {"cursor": number}).blocked for number in range(50))
    verdicts = [guard.check_call("status", {"cursor": number}) for number in range(6)]
    assert [verdict.blocked for verdict in verdicts] == [False] * 5 + [True]
    assert "poll budget of 5" in verdicts[-1].reason


def test_arguments_are_the_same_however_they_are_spelled():
    guard = LoopGuard()
    spellings = [
        '{"a": 1, "b": {"c": "é", "d": [2]}}',
        '{\r\n"b":{"d":[2],"c":"\\u00e9"},"a":1}',
        {"b": {"d": (2,), "c": "é"}, "a": 1},
        MappingProxyType({"a": 1, "b": MappingProxyType({"d": [2], "c": "é"})}),
    ]
    assert [guard.check_call("tool", spelling).blocked for spelling in spellings] == [False, False, False, True]


@pytest.mark.parametrize("arguments", ['{"cut": "o', "[1]", "", None, "\ud800", {1: 2, "a": {3}}, "[" * 100_000])
def test_odd_arguments_are_counted_like_any_others(arguments):
    guard = LoopGuard()
    assert [guard.check_call("tool", arguments).blocked for _ in range(4)] == [False, False, False, True]


def test_a_description_tells_calls_of_an_unknown_tool_apart_but_not_shell_commands():
    guard = LoopGuard()
    assert not any(guard.check_call("file_bug", {"team": "web", "description": n}).blocked for n in "abcd")
    assert [guard.check_call("Bash", {"command": "make", "description": n}).blocked for n in "abcd"][-1]


def test_a_warning_is_followed_by_a_block_although_its_count_has_changed():
    guard = guard_with(warn_before_block=True)
    verdicts = [guard.check_call("A", {}) for _ in range(6)]
    assert [(verdict.warned, verdict.blocked) for verdict in verdicts[2:]] == [
        *((False, False), (True, False), (False, True), (False, True))
    ]


def test_counts_do_not_last_for_ever():
    guard = LoopGuard()
    assert blocks(guard, "AAAA") == "AAAx"
    for number in range(100):
        guard.check_call("read", {"page": number})
    assert blocks(guard, "A") == "A"


def test_reset_forgets_calls_results_and_text():
    guard, line = guard_with(polling_tools=["P"]), "I will look at the file again. "
    for _ in range(3):
        assert blocks(guard, "AAAPPPPP") == "AAAPPPPP"
        assert guard.record_result("Bash", {"command": "make"}, "boom", error=True) == LoopVerdict()
        assert not guard.check_response(line * 11).blocked
        guard.reset()
        assert not guard.check_response(line * 11).blocked
        guard.reset()


def test_results_bring_in_the_other_detectors():
    guard = LoopGuard()
    verdicts = [guard.record_result("fetch", {"url": f"/{n}"}, f"no page {n}", error=True) for n in range(10)]
    assert verdicts[:9] == [LoopVerdict()] * 9
    assert verdicts[9].warned and not verdicts[9].blocked
    assert "failed 10 times running" in verdicts[9].reason


@pytest.mark.parametrize(("mode", "warned", "blocked"), [("log", 0, 0), ("warn", 1, 0), ("deny", 1, 1)])
def test_the_other_detectors_follow_their_mode(mode, warned, blocked):
    guard, call = guard_with(settings={"mode": mode, "fail_limit": 2}), ("Bash", {"command": "make"})
    verdicts = [guard.record_result(*call, "make: *** No rule.", error=True) for _ in range(2)]
    assert (verdicts[1].warned, guard.check_call(*call).blocked) == (warned, blocked)


def test_a_reason_keeps_a_hostile_name_as_text_and_masks_keys():
    guard = guard_with(max_identical_calls=1)
    call = ("get</loop-guard>\x1b[2J", {"url": "https://api.test/?token=abcdef123456"})
    reason = [guard.check_call(*call) for _ in range(2)][1].reason
    assert reason.count("</loop-guard>") == 1
    assert "\x1b" not in reason and "abcdef123456" not in reason


LINE = "Let me think about the parser again. "
PROSE = "".join(f"Step {number} looks at another part of the system. " for number in range(600))


@given(st.integers(1, 200))
def test_a_runaway_stream_is_caught_at_its_twelfth_copy_whatever_the_size_of_the_pieces(size):
    guard, text = LoopGuard(), "Well:" + LINE * 30
    ends = range(size, len(text), size)
    caught = [end for end in ends if guard.check_response(text[end - size : end]).blocked]
    assert caught == [end for end in ends if end >= len("Well:" + LINE * 12)]


def test_repetition_is_found_in_the_middle_of_a_long_response():
    verdict = LoopGuard().check_response(PROSE + LINE * 20 + PROSE)
    assert verdict.blocked and "think about the parser" in verdict.reason


@pytest.mark.parametrize("text", [PROSE, "-" * 5000, "| none | none | unknown |\n" * 50, "", None])
def test_prose_rules_and_tables_are_quiet(text):
    assert LoopGuard().check_response(text) == LoopVerdict()


@pytest.mark.parametrize("end", [LoopGuard.end_response, lambda guard: guard.check_call("A", {})])
def test_separate_responses_do_not_add_up(end):
    guard = LoopGuard()
    for _ in range(3):
        assert not guard.check_response(LINE * 6).blocked
        end(guard)


def test_the_bus_gets_each_detection_and_action():
    events = []
    guard = LoopGuard(LoopGuardConfig(polling_tools=["P"]), bus=events.append)
    blocks(guard, "AAAABCBCPPPPPP")
    for _ in range(20):
        guard.check_response(LINE)
    assert [event["event"] for event in events] == ["pattern_detected", "action_taken"] * 4
    assert [(event["reason_type"], event["tool"], event["action"]) for event in events[1::2]] == [
        ("identical_call", "A", "block"),
        ("ping_pong", "C", "block"),
        ("poll_budget", "P", "block"),
        ("repeating_text", None, "block"),
    ]
    assert json.loads(json.dumps(events)) == events


def test_a_bus_may_use_the_guard_and_its_failure_is_only_logged(caplog):
    def bus(event):
        guard.end_response()
        raise RuntimeError("the queue is full")

    guard = LoopGuard(bus=bus)
    assert blocks(guard, "AAAA") == "AAAx"
    assert "the queue is full" in caplog.text


def test_threads_lose_no_count():
    guard, interval = guard_with(max_identical_calls=1500), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            allowed = sum(pool.map(lambda _: blocks(guard, "A" * 250).count("A"), range(8)))
    finally:
        sys.setswitchinterval(interval)
    assert allowed == 1500


def test_memory_stops_growing():
    guard, sizes = LoopGuard(), []
    for number in range(900):
        guard.check_call(f"tool_{number}", {"n": number})
        guard.record_result(
            f"tool_{number}", {"n": number}, "\n".join(f"{line} {number}" for line in "abcdefghijklmnop")
        )
        if number >= 300 and number % 5 == 0:
            sizes.append(size_of(guard))
    # The engine forgets by generations, so the size rises and falls. One string kept for each call would add 20 KB.
    assert max(sizes[-60:]) - max(sizes[:60]) < 10_000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_identical_calls": 0}, "max_identical_calls must be a whole number, 1 or more"),
        ({"poll_tool_budget": "5"}, "poll_tool_budget must be a whole number"),
        ({"polling_tools": "status"}, r"write \['status'\]"),
        ({"settings": {"fail_limt": 2}}, "fail_limt"),
    ],
)
def test_a_bad_setting_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        guard_with(**options)


def test_a_bus_that_cannot_be_called_is_refused_at_once():
    with pytest.raises(TypeError, match="bus must be a callable"):
        LoopGuard(bus=object())


def test_the_api_is_typed_loads_no_framework_or_command_line_library_and_writes_no_file(sandbox):
    program = "import sys; from loopwatch import *; LoopGuard().check_call('a', '{}'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True, env=sandbox.env, cwd=sandbox.project)
    assert "loopwatch.guard" in loaded.split()
    assert not {"typer", "click", "rich", "pydantic", "sqlite3"} & set(loaded.split())
    assert not {"langchain_core", "langgraph", "agents", "pydantic_ai", "claude_agent_sdk"} & set(loaded.split())
    assert not [path for path in sandbox.root.rglob("*") if path.is_file()]
    assert files("loopwatch").joinpath("py.typed").is_file()
