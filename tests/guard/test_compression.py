import copy
import json
from dataclasses import dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loopwatch import ContextOverflowError
from tests.guard.api_rules import fault
from tests.guard.histories import FORMATS, LONG, MARKER, build, compress, said, size, step_lists

each_api = pytest.mark.parametrize("api", FORMATS)


@each_api
@given(step_lists, st.integers(1, 60), st.none() | st.integers(1, 30_000))
def test_the_result_is_a_valid_history_within_the_limits_or_nothing_could_fit(api, steps, limit, max_size):
    history = build(api, steps)
    original = copy.deepcopy(history)
    prompts = [step for step in steps if isinstance(step, tuple)]
    latest_prompt = [step for step in prompts[-1:] if step not in steps[-2:]]
    try:
        result, _ = compress(history, limit, max_size=max_size)
    except ContextOverflowError:
        essentials = build(api, latest_prompt + steps[-2:])
        longer_ids = 20  # The essentials, built alone, number their calls from 0.
        assert len(essentials) > limit or size(essentials) + longer_ids > max_size
    else:
        assert fault(api, result) is None
        assert len(result) <= limit
        assert max_size is None or size(result) <= max_size
        opening = build(api, [])
        assert result[: len(opening)] == opening
        assert result[-1] == history[-1]
        assert all(said(api, "user", text) in result for _, text in prompts[-1:])
        assert compress(result, limit, max_size=max_size) == (result, None)
    assert history == original


@each_api
def test_the_checker_rejects_a_history_cut_anywhere_in_a_pair(api):
    history = build(api, [["a"]])
    assert fault(api, history) is None
    assert fault(api, history[:-1])
    assert fault(api, history[:-2] + history[-1:])


@each_api
def test_a_history_that_fits_comes_back_as_a_new_equal_list(api):
    history = build(api, [[LONG]] * 5)
    result, stage = compress(history)
    assert (result, stage) == (history, None)
    assert result is not history


@each_api
def test_stage_one_replaces_only_as_many_old_results_as_it_must(api):
    history = build(api, [[LONG]] * 10)
    result, stage = compress(history, max_size=size(history) - 5000)
    assert stage == "mark_results"
    assert result == build(api, [[MARKER]] * 3 + [[LONG]] * 7)


@each_api
def test_a_result_shorter_than_the_marker_stays(api):
    history = build(api, [["ok"], [LONG], ["a"], ["b"]])
    assert compress(history, max_size=size(history) - 1)[0] == build(api, [["ok"], [MARKER], ["a"], ["b"]])


@each_api
def test_stage_two_keeps_the_task_and_a_window_of_whole_results(api):
    history = build(api, [[LONG]] * 60)
    result, stage = compress(history, len(build(api, [])) + 24)
    opening = build(api, [])
    assert stage == "keep_window"
    assert result == opening + history[-24:]


@each_api
def test_stage_three_drops_pairs_and_keeps_what_was_said(api):
    history = build(api, [("Which one?", "The blue one."), *[["ok"]] * 20, ("Done.", "Now the red."), ["a"], ["b"]])
    result, stage = compress(history, max_size=size(history) // 2)
    assert stage == "drop_pairs"
    assert "The blue one." in json.dumps(result)
    assert 0 < json.dumps(result).count('"ok"') < 20


@each_api
def test_stage_four_keeps_the_system_prompt_the_task_and_two_exchanges(api):
    steps = [(LONG, f"Prompt {number}") for number in range(10)]
    assert compress(build(api, steps), max_size=7000) == (build(api, steps[-2:]), "keep_essentials")


@each_api
def test_the_last_resort_is_the_result_before_the_newest(api):
    assert compress(build(api, [[LONG], [LONG]]), max_size=3500)[0] == build(api, [[MARKER], [LONG]])


def test_when_nothing_fits_the_error_names_the_limit():
    history = build("chat", [["a"], ["b"], [LONG]])
    with pytest.raises(ContextOverflowError, match="are 6 messages, and max_context_messages is 5"):
        compress(history, 5)
    with pytest.raises(ContextOverflowError, match="max_size is 1000"):
        compress(history, max_size=1000)


def test_a_history_of_102_messages_keeps_its_task_and_has_no_orphan():
    history = build("chat", [["ok"]] * 50)
    assert len(history) == 102
    assert compress(history)[0] == history[:2] + history[4:]


def test_size_is_whatever_the_caller_measures():
    history = build("chat", [("a", "b")] * 10)
    assert len(compress(history, max_size=60, size_of=lambda message: 10)[0]) == 6


def test_our_own_note_does_not_take_the_place_of_the_latest_prompt():
    history = build("chat", [("Done.", "Now the docs."), *[["ok"]] * 20])
    history.insert(12, {"role": "user", "content": "<loop-guard>Stop that.</loop-guard>"})
    assert {"role": "user", "content": "Now the docs."} in compress(history, 10)[0]


@pytest.mark.parametrize("role", ["user", "assistant"])
def test_a_run_of_messages_from_one_side_can_be_cut(role):
    history = build("chat", []) + [{"role": role, "content": str(number)} for number in range(150)]
    assert compress(history, 10)[0] == history[:2] + history[-8:]


def test_a_greeting_and_instructions_before_the_task_stay():
    opening = [
        {"role": "developer", "content": "Be brief."},
        {"role": "assistant", "content": "Hello."},
        {"role": "user", "content": "Fix it."},
    ]
    assert compress(opening + build("chat", [["ok"]] * 20)[2:], 9)[0][:3] == opening


def test_a_server_tool_result_in_a_later_response_stays_with_its_call():
    history = build("anthropic", [["ok"]] * 6)
    history[1]["content"].insert(0, {"type": "server_tool_use", "id": "srv_1", "name": "code_execution", "input": {}})
    history[5]["content"].insert(0, {"type": "code_execution_tool_result", "tool_use_id": "srv_1", "content": {}})
    assert compress(history, 11)[0] == history[:1] + history[7:]


def test_call_ids_that_a_server_reuses_do_not_join_exchanges():
    history = build("chat", []) + build("chat", [["ok"]])[2:] * 20
    assert len(compress(history, 10)[0]) == 10


def test_a_call_that_still_awaits_its_result_stays_last():
    history = build("chat", [["ok"]] * 20)[:-1]
    assert compress(history, 9)[0] == history[:2] + history[-7:]


def test_messages_may_be_objects():
    @dataclass(frozen=True, slots=True)
    class Message:
        role: str
        content: str | None
        tool_calls: list | None = None
        tool_call_id: str | None = None

    history = [Message(**message) for message in build("chat", [[LONG]] * 3)]
    assert compress(history, max_size=6000)[0] == [Message(**m) for m in build("chat", [[MARKER], [LONG], [LONG]])]
    assert history[3].content == LONG
