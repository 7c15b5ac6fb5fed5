import dataclasses
import pickle

import pytest

from loopwatch import LoopGuard, LoopGuardConfig, LoopVerdict


def verdicts(tools, batches=None, **options):
    """Request tools named by one letter each. Returns the letters, with x for a block and S for a stop."""
    guard, marks = LoopGuard(LoopGuardConfig(**options)), ""
    for number, tool in enumerate(tools):
        verdict = guard.check_call(tool, {}, batch=batches and batches[number])
        assert verdict.blocked or not verdict.should_stop
        marks += "S" if verdict.should_stop else "x" if verdict.blocked else tool
    return marks


@pytest.mark.parametrize(
    ("options", "tools", "expected"),
    [
        ({}, "AAAAAAAA", "AAAxxxSS"),
        ({}, "ABABABAB", "ABAxxxSS"),
        ({}, "AAAAAABAAAA", "AAAxxxBxxxS"),
        ({"max_ignored_blocks": 0}, "AAAA", "AAAS"),
        ({"max_ignored_blocks": 1, "warn_before_block": True}, "AAAAAA", "AAAAxS"),
        ({"polling_tools": ["P"], "poll_tool_budget": 1}, "PPPPP", "PxxxS"),
        ({"enabled": False}, "A" * 10, "A" * 10),
    ],
)
def test_the_block_after_three_ignored_ones_says_stop(options, tools, expected):
    assert verdicts(tools, **options) == expected


def test_the_blocks_of_one_response_count_once():
    assert verdicts("A" * 14, batches="11111111112234") == "AAAxxxxxxxxxxS"


def test_responses_that_keep_running_away_are_stopped_too():
    guard, stops = LoopGuard(), []
    for _ in range(4):
        pieces = [guard.check_response("Let me think about the parser again. ") for _ in range(20)]
        stops.append(pieces[-1].should_stop)
        guard.end_response()
    assert stops == [False, False, False, True]


def test_the_detectors_stop_mode_says_stop():
    guard, call = (
        LoopGuard(LoopGuardConfig(max_identical_calls=50, max_ignored_blocks=50, settings={"mode": "stop"})),
        ("Bash", {"command": "make"}),
    )
    for _ in range(3):
        guard.record_result(*call, "make: *** No rule.", error=True)
    assert any(guard.check_call(*call).should_stop for _ in range(5))


def test_the_bus_and_the_person_are_told_and_reset_starts_afresh():
    events = []
    guard = LoopGuard(LoopGuardConfig(max_identical_calls=1, max_ignored_blocks=1), bus=events.append)
    verdict = [guard.check_call("A", {}) for _ in range(3)][-1]
    assert [(event["action"], event["should_stop"]) for event in events[1::2]] == [("block", False), ("block", True)]
    assert verdict.summary == events[-1]["summary"]
    assert "should_stop=True" in repr(verdict)
    guard.reset()
    assert [guard.check_call("A", {}).should_stop for _ in range(2)] == [False, False]


def test_a_verdict_is_still_built_and_unpacked_as_three_fields():
    stop = LoopVerdict(True, "why", False, should_stop=True)
    assert dataclasses.astuple(stop) == (True, "why", False)
    assert LoopVerdict(**dataclasses.asdict(stop)) == LoopVerdict(True, "why")
    assert dataclasses.replace(stop, reason="other").reason == "other"
    assert LoopVerdict.__match_args__ == ("blocked", "reason", "warned")
    assert not LoopVerdict(True, "why").should_stop
    assert pickle.loads(pickle.dumps(stop)).should_stop
