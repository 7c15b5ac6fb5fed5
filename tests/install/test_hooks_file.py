import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loopwatch.clients.registering.hooks_file import HooksFile
from tests.install.helpers import THEIR_GROUP

HANDLER = {"type": "command", "command": "loopwatch hook"}
OUR_GROUP = {"hooks": [HANDLER]}
WANTED = {"Stop": OUR_GROUP, "PostToolUse": OUR_GROUP}

awkward_text = st.text('a/*"\\{}[],: é', max_size=6)
values = st.recursive(
    st.none() | st.integers() | awkward_text,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(awkward_text, inner, max_size=2),
    max_leaves=5,
)
their_hooks = st.dictionaries(
    st.sampled_from(["Stop", "PostToolUse", "Other"]),
    st.lists(st.just(THEIR_GROUP), min_size=1, max_size=2),
    min_size=1,
)
documents = st.fixed_dictionaries({"first": values}, optional={"hooks": their_hooks, "last": values})
gaps = st.sampled_from(["", " ", "\n  ", "\r\n\t", ' // a "note", ]\n', " /* } // */ "])


def parsed(text):
    return HooksFile(Path("settings.json"), text, comments=True, saved=None)


def scattered(document, data):
    """The document with any space or comment between its tokens."""
    tokens = re.findall(r'"(?:[^"\\]|\\.)*"|[\w-]+|\S', json.dumps(document))
    return "".join(data.draw(gaps) + token for token in tokens) + data.draw(gaps)


@given(documents, st.data())
def test_adding_changes_only_the_hooks_and_removing_gives_back_the_text(document, data):
    text = scattered(document, data)
    added = parsed(text).with_only(WANTED)
    hooks = document.get("hooks", {})
    assert added.data == document | {"hooks": hooks | {event: [*hooks.get(event, []), OUR_GROUP] for event in WANTED}}
    assert added.with_only(WANTED).text == added.text
    assert added.with_only({}).text == text


@given(st.permutations([THEIR_GROUP, OUR_GROUP, {"hooks": [HANDLER, *THEIR_GROUP["hooks"], HANDLER]}]), st.data())
def test_ours_come_out_from_any_position_and_layout(groups, data):
    stripped = parsed(scattered({"hooks": {"Stop": groups}}, data)).with_only({})
    assert [entry.command for entry in stripped.entries()] == ["./lint.sh", "./lint.sh"]


@pytest.mark.parametrize("indent", [2, 4, "\t"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_new_lines_follow_the_files_own_layout(indent, line_end):
    def laid_out(document):
        return json.dumps(document, indent=indent).replace("\n", line_end)

    added = parsed(laid_out({"hooks": {"Stop": [THEIR_GROUP]}})).with_only(WANTED)
    assert added.text == laid_out({"hooks": {"Stop": [THEIR_GROUP, OUR_GROUP], "PostToolUse": [OUR_GROUP]}})


def test_an_old_entry_is_updated_where_it_stands_and_a_second_one_goes():
    old = {"hooks": [{"type": "command", "command": "/old/python -m loopwatch hook"}]}
    file = parsed(json.dumps({"hooks": {"Stop": [old, THEIR_GROUP, old]}}))
    assert file.with_only({"Stop": OUR_GROUP}).hooks == {"Stop": [OUR_GROUP, THEIR_GROUP]}


def test_an_entry_for_some_tools_is_replaced_by_one_for_all():
    shared = {"matcher": "Bash", "hooks": [*THEIR_GROUP["hooks"], HANDLER]}
    file = parsed(json.dumps({"hooks": {"PostToolUse": [shared]}}))
    assert file.with_only({"PostToolUse": OUR_GROUP}).hooks == {"PostToolUse": [THEIR_GROUP, OUR_GROUP]}


def test_a_new_matcher_keeps_our_place_and_never_changes_a_shared_group(tmp_path):
    ours, theirs = ({"type": "command", "command": command} for command in ("loopwatch hook", "./lint.sh"))
    wide, narrow = ({"matcher": matcher, "hooks": [ours]} for matcher in ("*", "^Edit$"))
    their_group = {"matcher": "*", "hooks": [theirs]}
    path = tmp_path / "settings.json"
    hooks = {"Alone": [wide, their_group], "Shared": [{"matcher": "*", "hooks": [ours, theirs]}]}
    path.write_text(json.dumps({"hooks": hooks}))
    changed = HooksFile.read(path).with_only({"Alone": narrow, "Shared": narrow})
    assert changed.hooks == {"Alone": [narrow, their_group], "Shared": [their_group, narrow]}
