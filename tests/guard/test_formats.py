"""What is particular to each format of history, and the formats that are refused."""

import json
from types import SimpleNamespace

import pytest

from tests.guard.api_rules import fault
from tests.guard.histories import FORMATS, LONG, MARKER, build, compress, said, size

TWENTY_CALLS = [["ok"]] * 20


@pytest.mark.parametrize("budget", [{"limit": 12}, {"max_size": 1500}])
def test_the_latest_compaction_item_stays(budget):
    older, latest = ({"type": "compaction", "encrypted_content": text} for text in ("older", "latest"))
    history = build("responses", TWENTY_CALLS)
    history[8:8] = [latest]
    history[2:2] = [older]
    result, _ = compress(history, **budget)
    assert latest in result and older not in result
    assert fault("responses", result) is None


@pytest.mark.parametrize("budget", [{"limit": 7}, {"max_size": 900}])
def test_the_latest_compaction_block_that_has_a_summary_stays(budget):
    history = build("anthropic", TWENTY_CALLS)
    history[3]["content"].insert(0, {"type": "compaction", "content": "So far: the parser is fixed."})
    history[9]["content"].insert(0, {"type": "compaction", "content": None})
    assert compress(history, **budget)[0] == history[:1] + history[3:5] + history[-4:]


def test_a_history_may_begin_with_a_compaction_block():
    summary = {"role": "assistant", "content": [{"type": "compaction", "content": "So far.", "signature": "c2ln"}]}
    history = [summary, *build("anthropic", TWENTY_CALLS)]
    assert compress(history, 6)[0] == history[:2] + history[-4:]


@pytest.mark.parametrize(
    ("api", "position", "change"),
    [
        ("anthropic", 5, {"role": "system", "content": [{"type": "tool_addition", "tool": {"name": "deploy"}}]}),
        ("anthropic", 5, {"role": "system", "content": [], "output_config": {"effort": "low"}}),
        ("responses", 8, {"type": "additional_tools", "role": "developer", "tools": []}),
        ("responses", 8, {"type": "configuration_update", "reasoning": {"effort": "low"}}),
    ],
)
def test_a_change_of_tools_or_settings_stays(api, position, change):
    history = build(api, TWENTY_CALLS)
    history.insert(position, change)
    assert change in compress(history, 14)[0]


def with_text_after_results(api, history, text):
    """The same history, with the text added after each set of results."""
    result = []
    for message in history:
        is_result = '"ok"' in json.dumps(message)
        if is_result and api == "anthropic":
            result.append(message | {"content": [*message["content"], {"type": "text", "text": text}]})
        elif is_result and api == "gemini":
            result.append(message | {"parts": [*message["parts"], {"text": text}]})
        else:
            result += [message, said(api, "user", text)] if is_result else [message]
    return result


@pytest.mark.parametrize("api", FORMATS)
@pytest.mark.parametrize("reminder", ["Keep the to-do list current.", "<system-reminder>Be brief.</system-reminder>"])
def test_reminders_after_results_do_not_take_the_place_of_the_latest_prompt(api, reminder):
    history = with_text_after_results(api, build(api, [["ok"], ("Done.", "Now the docs."), *TWENTY_CALLS]), reminder)
    result, _ = compress(history, 12)
    assert said(api, "user", "Now the docs.") in result
    assert fault(api, result) is None


@pytest.mark.parametrize("api", FORMATS)
def test_an_instruction_that_came_with_results_outlasts_later_reminders(api):
    history, cut = build(api, TWENTY_CALLS), len(build(api, [["ok"]]))
    instructed = with_text_after_results(api, history[:cut], "<system-reminder>Hi.</system-reminder> Use tabs.")
    reminded = with_text_after_results(api, history[cut:], "\n<system-reminder>Be brief.</system-reminder>")
    assert "Use tabs." in json.dumps(compress(instructed + reminded, 14)[0])


@pytest.mark.parametrize(
    ("call", "output", "field"),
    [
        ({"type": "custom_tool_call", "call_id": "c"}, {"type": "custom_tool_call_output", "call_id": "c"}, "output"),
        ({"type": "apply_patch_call", "call_id": "c"}, {"type": "apply_patch_call_output", "call_id": "c"}, "output"),
        ({"type": "local_shell_call", "call_id": "c"}, {"type": "local_shell_call_output", "id": "c"}, "output"),
        ({"type": "program", "call_id": "c"}, {"type": "program_output", "call_id": "c"}, "result"),
        ({"type": "mcp_list_tools", "id": "l"}, {"type": "mcp_call", "id": "m"}, "output"),
    ],
)
def test_every_responses_item_with_a_text_result_is_marked(call, output, field):
    history = build("responses", [["ok"]] * 3)
    history[2:2] = [call, output | {field: LONG}]
    result, stage = compress(history, max_size=size(history) - 1000)
    assert (result[3], stage) == (output | {field: MARKER}, "mark_results")


def test_an_approval_stays_with_the_call_that_it_allowed():
    approval = [
        {"type": "mcp_approval_request", "id": "ask"},
        {"type": "mcp_approval_response", "approval_request_id": "ask", "approve": True},
        {"type": "mcp_call", "id": "m", "approval_request_id": "ask", "output": "ok"},
        said("responses", "assistant", "Done."),
        said("responses", "user", "<loop-guard>Go on.</loop-guard>"),
    ]
    history = build("responses", [["ok"]] * 2)
    assert compress(history[:2] + approval + history[2:], len(history) + 4)[0] == history


@pytest.mark.parametrize(
    ("message", "name"),
    [
        ("b", "not a message: it is a str"),
        (("user", "b"), "not a message: it is a tuple"),
        ({"role": "assistant", "content": [{"toolUse": {"toolUseId": "1"}}]}, "a Bedrock Converse message"),
        ({"role": "assistant", "content": [{"type": "tool-call", "toolCallId": "1"}]}, "a message of Vercel's AI SDK"),
        ({"role": "user", "parts": [{"type": "text", "text": "b"}]}, "a message of Vercel's AI SDK"),
        ({"kind": "request", "parts": [{"part_kind": "user-prompt", "content": "b"}]}, "a Pydantic AI message"),
        (SimpleNamespace(role="user", blocks=[]), "a types.SimpleNamespace, which keeps its content in `blocks`"),
        ({"role": "CHATBOT", "message": "b"}, "a dict with the unknown role 'CHATBOT'"),
        ({"type": "memory_snapshot", "id": "1"}, "a dict of the unknown type 'memory_snapshot'"),
        ({"type": "human", "data": {"content": "b"}}, "a dict of the unknown type 'human'"),
    ],
)
def test_a_format_that_is_not_known_is_named_even_while_it_fits(message, name):
    with pytest.raises(TypeError, match=rf"messages\[1\] is {name}"):
        compress([{"role": "user", "content": "a"}, message])
