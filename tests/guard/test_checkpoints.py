import copy
import json
import pickle
from pathlib import Path
from types import MappingProxyType

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loopwatch import LoopGuard, LoopGuardConfig

CONFIG = LoopGuardConfig(
    polling_tools={"status"},
    warn_before_block=True,
    settings=MappingProxyType({"mode": "deny"}),
    tool_kinds={"launch": "shell"},
    tool_arguments={"launch": {"line": "command"}},
)
MAKE = ("Bash", {"command": "make"})
CALLS = [
    (*MAKE, "make: *** No rule to make target 'all'.", True),
    (*MAKE, "Built.", False),
    ("Edit", {"file_path": "a.c", "old_string": "1", "new_string": "2"}, "Edited.", False),
    ("Edit", {"file_path": "a.c", "old_string": "2", "new_string": "1"}, "Edited.", False),
    ("search", {"query": "\ud800 é"}, "No results.", False),
    ("launch", {"line": "tsc"}, "a.ts(1,1): error TS2304: Cannot find name 'x'.", False),
    ("status", {"job": 1}, "running", False),
]


def make_call(guard, tool, arguments, result, error):
    before = guard.check_call(tool, arguments)
    after = None if before.blocked else guard.record_result(tool, arguments, result, error=error)
    return before, before.should_stop, after


def through_json(guard):
    return LoopGuard.from_json(guard.to_json())


def through_pickle(guard):
    return pickle.loads(pickle.dumps(guard))


def blocked_twice():
    guard = LoopGuard(LoopGuardConfig(max_identical_calls=2))
    for _ in range(4):
        make_call(guard, *CALLS[0])
    return guard


@settings(max_examples=20)
@given(
    st.lists(st.tuples(st.sampled_from(CALLS), st.integers(1, 8)), max_size=6),
    st.sampled_from([through_json, through_pickle]),
)
def test_a_guard_restored_before_every_call_gives_the_same_verdicts(series, restore):
    kept, restored = LoopGuard(CONFIG), LoopGuard(CONFIG)
    for call, times in series:
        for _ in range(times):
            restored = restore(restored)
            assert make_call(restored, *call) == make_call(kept, *call)


def test_the_detectors_counts_are_restored():
    guard = LoopGuard()
    for _ in range(2):
        make_call(guard, *CALLS[0])
    assert make_call(through_json(guard), *CALLS[0])[2].warned


def test_a_copy_goes_its_own_way():
    guard = LoopGuard(LoopGuardConfig(max_identical_calls=1))
    other = copy.deepcopy(guard)
    assert [each.check_call("A", {}).blocked for each in (guard, other, guard)] == [False, False, True]


def test_the_bus_is_left_out_and_can_be_given_again():
    events = []
    guard = blocked_twice()
    guard.bus = lambda event: None
    unpickled = through_pickle(guard)
    assert unpickled.bus is None
    unpickled.bus = events.append
    for restored in (unpickled, LoopGuard.from_json(guard.to_json(), bus=events.append)):
        restored.check_call(*MAKE)
    assert len(events) == 4


def test_a_checkpoint_holds_no_contents_and_no_secret():
    guard = LoopGuard()
    guard.record_result("Write", {"file_path": "a.txt", "content": "a private line"}, "a private result")
    guard.check_call("Bash", {"command": "curl https://api.test/?token=abcdef123456"})
    guard.check_response("a private thought")
    assert "private" not in guard.to_json() and "abcdef123456" not in guard.to_json()


def test_with_another_releases_engine_the_limits_carry_over_and_the_detectors_start_afresh(caplog):
    stored = json.loads(blocked_twice().to_json())
    stored["engine"] |= {"version": -1, "agents": {"": {"laid out": "otherwise"}}}
    guard = LoopGuard.from_json(json.dumps(stored))
    assert "the detectors start afresh" in caplog.text
    assert [guard.check_call(*MAKE).should_stop for _ in range(2)] == [False, True]


def test_a_checkpoint_of_version_1_opens():
    """It is `blocked_twice()`, as first saved. Never write the file again."""
    guard = LoopGuard.from_json(Path(__file__).with_name("checkpoint-1.json").read_bytes())
    verdicts = [guard.check_call(*MAKE) for _ in range(2)]
    assert [(verdict.blocked, verdict.should_stop) for verdict in verdicts] == [(True, False), (True, True)]
    assert "the limit is 2" in verdicts[0].reason


@pytest.mark.parametrize(
    "encode", [lambda text: "\ufeff" + text, lambda text: text.encode("utf-8-sig"), lambda text: text.encode("utf-16")]
)
def test_a_checkpoint_that_an_editor_saved_opens(encode):
    text = json.dumps(json.loads(blocked_twice().to_json()), indent=2).replace("\n", "\r\n")
    assert LoopGuard.from_json(encode(text)).check_call(*MAKE).blocked


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:100], "is not JSON"),
        (lambda text: "[]", "not a checkpoint of a guard"),
        (
            lambda text: text.replace('"version":1,"config"', '"version":2,"config"'),
            "has version 2, and this release reads",
        ),
        (
            lambda text: text.replace('"blocks_in_a_row":2', '"blocks_in_a_row":"two"'),
            "damaged: limits.blocks_in_a_row",
        ),
        (lambda text: text.replace('"counts":{', '"cuonts":{', 1), "damaged: limits.counts"),
        (lambda text: text.replace('"steps"', '"stops"'), "damaged: engine"),
        (lambda text: text.replace('"enabled"', '"unheard_of"'), "config: .*unheard_of"),
        (
            lambda text: text.replace('"max_identical_calls":2', '"max_identical_calls":0'),
            "max_identical_calls must be",
        ),
    ],
)
def test_a_bad_checkpoint_is_a_value_error_that_says_why(damage, message):
    with pytest.raises(ValueError, match=message):
        LoopGuard.from_json(damage(blocked_twice().to_json()))


def test_old_polls_take_no_room():
    guard, sizes = LoopGuard(LoopGuardConfig(polling_tools=["status"])), []
    for number in range(1, 1011):
        guard.record_result("status", {"job": number}, "running")
        if number in (510, 1010):
            sizes.append(len(guard.to_json()))
    assert sizes[1] < 1.25 * sizes[0]
