"""Anthropic refuses a thinking block whose earlier messages have changed."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loopwatch import ContextOverflowError
from tests.guard.api_rules import THINKING, fault
from tests.guard.histories import LONG, MARKER, build, compress, continued_with_thinking, size, step_lists


def with_thinking(steps, kind="thinking"):
    return continued_with_thinking([], build("anthropic", steps), kind)


def thinkers(history):
    """The positions of the messages that have thinking."""
    return [position for position, message in enumerate(history) if '"signature"' in json.dumps(message)]


def without_first_block(history, *positions):
    return [
        message | {"content": message["content"][1:]} if n in positions else message
        for n, message in enumerate(history)
    ]


def test_the_checker_holds_to_the_documented_rule():
    history = with_thinking([["a"], ["b"], ["c"]])
    for allowed in ([], [1], [5], [1, 3, 5]):
        assert fault("anthropic", without_first_block(history, *allowed)) is None
    edited = json.loads(json.dumps(history).replace('"a"', '"shorter"'))
    for refused in (edited, history[:1] + history[3:], without_first_block(history, 3)):
        assert "bound to a different conversation" in fault("anthropic", refused)


@settings(max_examples=40)
@given(step_lists, st.integers(7, 30), st.none() | st.integers(9_000, 30_000), st.sampled_from(THINKING), st.booleans())
def test_every_request_of_a_growing_conversation_is_accepted(steps, limit, max_size, kind, keeps_whole_history):
    """A loop may carry on from the compressed history, or keep the whole one and compress it for each request."""
    script = build("anthropic", steps)
    history = script[:1]
    for start in range(1, len(script), 2):
        try:
            sent, _ = compress(history, limit, max_size=max_size)
        except ContextOverflowError:
            return
        assert fault("anthropic", sent) is None
        assert max_size is None or size(sent) <= max_size
        added = continued_with_thinking(sent, script[start : start + 2], kind)[len(sent) :]
        history = (history if keeps_whole_history else sent) + added


def test_thinking_before_the_first_change_stays():
    history = with_thinking([["ok"], ["ok"], [LONG], ["ok"], ["ok"]])
    result, _ = compress(history, max_size=size(history) - 1000)
    assert result[:6] == history[:6]
    assert result[6]["content"][0]["content"] == MARKER
    assert thinkers(result) == [1, 3, 5]


def test_a_history_that_fits_keeps_all_its_thinking():
    history = with_thinking([["ok"]] * 5)
    assert compress(history) == (history, None)


def test_a_response_of_thinking_alone_is_not_left_empty():
    history = with_thinking([["ok"]] * 4)
    history = continued_with_thinking(
        history, [{"role": "assistant", "content": []}, {"role": "user", "content": "Well?"}]
    )
    result, _ = compress(history, 5)
    assert fault("anthropic", result) is None
    assert result[-2]["content"] == [{"type": "text", "text": "[Thinking removed]"}]


def test_thinking_can_be_kept_for_a_model_that_does_not_check_it():
    history = with_thinking([["ok"]] * 5)
    assert compress(history, 5, keep_thinking=True)[0] == history[:1] + history[-4:]


def test_thinking_in_litellms_field_is_removed_too():
    history = build("chat", [["ok"]] * 5)
    history[-2]["thinking_blocks"] = [{"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}]
    assert thinkers(compress(history, 6)[0]) == []


@pytest.mark.parametrize(
    ("provider", "block", "stays"),
    [
        ("anthropic", {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}, False),
        ("anthropic", {"type": "reasoning", "reasoning": "Hm.", "extras": {"signature": "c2ln"}}, False),
        ("anthropic", {"type": "non_standard", "value": {"type": "redacted_thinking", "data": "c2ln"}}, False),
        ("bedrock_converse", {"type": "reasoning_content", "reasoning_content": {"signature": "c2ln"}}, False),
        ("openai", {"type": "reasoning", "id": "rs_1", "summary": []}, True),
    ],
)
def test_of_the_reasoning_in_langchain_messages_only_claudes_is_removed(provider, block, stays):
    history = build("langchain", [["ok"]] * 5)
    history[-2] |= {"content": [block, "Running."], "response_metadata": {"model_provider": provider}}
    assert compress(history, 6)[0][-2]["content"] == ([block, "Running."] if stays else ["Running."])
