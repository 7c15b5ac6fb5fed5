"""Failing commands, rework and refused edits, with and without `progress_aware`."""

import pytest

from loopwatch import LoopWatch, Nudge
from loopwatch.core.events import Call, Compact, Turn
from tests.core.calls import alerts, edit, fail, fresh_edit, heard, read, refused_edit, rounds, run, tweak, write

both = pytest.mark.parametrize("aware", [True, False])


@both
def test_three_identical_failures_nudge(aware):
    assert heard([fail()] * 5, progress_aware=aware) == [(3, "failing_command")]


@both
def test_four_edits_of_one_line_nudge(aware):
    assert heard(map(tweak, range(1, 6)), progress_aware=aware) == [(4, "rework")]


@both
def test_commands_compare_whole_with_white_space_collapsed(aware):
    assert heard(map(fail, ["pytest  -q", " pytest -q\n", "pytest\t-q"]), progress_aware=aware)
    assert not heard([fail("x" * 30_000 + end) for end in "aab"], progress_aware=aware)


@both
def test_a_success_clears_the_count_and_a_relapse_is_a_new_loop(aware):
    passes = run("pytest -q", "ok")
    assert not heard([fail(), fail(), passes, fail(), fail()], progress_aware=aware)
    assert [call for call, _ in heard([*[fail()] * 3, passes, *[fail()] * 3], progress_aware=aware)] == [3, 7]


@both
def test_denied_and_interrupted_calls_count_for_nothing(aware):
    events = [fail(), fail(), *[fail(refused=True), run("pytest -q", refused=True)] * 5, fail()]
    assert heard(events, progress_aware=aware) == [(13, "failing_command")]


@both
def test_each_agent_counts_apart_and_a_turn_resets_only_its_own(aware):
    events = [fail(), fail(agent_id="a"), fail(agent_id="b")] * 2 + [Turn(), fail(), fail(agent_id="a")]
    assert [(alert.call, alert.agent_id) for alert in alerts(events, progress_aware=aware)] == [(8, "a")]


def test_counts_survive_compaction():
    assert heard([fail(), fail(), Compact(), fail()]) == [(3, "failing_command")]
    assert heard([tweak(1), tweak(2), tweak(3), Compact(), tweak(4)]) == [(4, "rework")]


def test_a_call_is_counted_once_by_its_id():
    assert not heard([fail(call_id="1"), fail(call_id="1"), fail(call_id="2"), fail(call_id="2")])


@pytest.mark.parametrize(("limit", "call"), [(-1, 2), (1, 2), (2, 2), (12, 12)])
def test_limits_below_two_count_as_two(limit, call):
    assert heard([fail()] * 12, fail_limit=limit, error_streak__enabled=False)[0] == (call, "failing_command")
    assert heard(map(tweak, range(1, 14)), edit_limit=limit)[0] == (call + 1, "rework")


def test_a_changing_failure_is_progress_unless_plainly_counted():
    events = rounds(12, lambda number: [fresh_edit(number), fail(error=f"{20 - number} failed")])
    assert not heard(events)
    assert heard(events, progress_aware=False) == [(6, "failing_command")]


def test_plain_counting_reports_each_loop_once_a_turn():
    events = [fail("a"), fail("b")] * 10
    assert heard(events, progress_aware=False) == [(5, "failing_command"), (6, "failing_command")]


def test_a_change_in_the_middle_of_a_long_failure_is_progress():
    padding = "the same line as ever\n" * 5_000
    assert not heard([fail(error=f"{padding}case {name} failed\n{padding}") for name in "abcd"])


def test_fewer_copies_of_one_error_are_progress():
    errors = ["\n".join(f"a.ts:{line}: error: no such name" for line in range(count)) for count in (5, 4, 3, 2)]
    assert not heard([fail(error=error) for error in errors], no_progress__enabled=False)


def test_a_cut_failure_is_unchanged_only_with_no_edit_between():
    cut = fail(error="first\n\n... [20012 characters truncated] ...\n\nlast")
    assert heard([cut] * 3)
    assert not heard(rounds(4, lambda number: [cut, fresh_edit(number)]))


def test_a_command_with_new_output_clears_rework_unless_plainly_counted():
    events = rounds(6, lambda number: [tweak(number), run("./bench", f"{number}00 rows")])
    assert not heard(events)
    assert heard(events, progress_aware=False) == [(7, "rework")]


def test_unchanged_context_lines_are_rework_only_when_plainly_counted():
    events = [edit("def handler(request):", f"def handler(request):\n    step_{name}()") for name in "abcd"]
    assert not heard(events)
    assert heard(events, progress_aware=False) == [(4, "rework")]


@both
def test_changing_many_places_is_a_plan(aware):
    assert not heard(map(fresh_edit, range(30)), progress_aware=aware)


def test_polishing_a_new_file_in_several_places_is_a_plan():
    source = "\n".join(f"def function_{number}():" for number in range(8))
    assert not heard([write(source), *map(fresh_edit, range(8))])


@both
@pytest.mark.parametrize(("width", "nudges"), [(11, False), (12, True)])
def test_a_meaningful_line_has_twelve_characters(aware, width, nudges):
    lines = [f"    {letter * width}  " for letter in "abcde"]
    assert bool(heard(map(edit, lines, lines[1:]), progress_aware=aware)) is nudges


@both
def test_rewriting_a_changed_file_is_rework(aware):
    assert heard([write(f"x = {number}") for number in range(4)], progress_aware=aware) == [(4, "rework")]


@both
def test_rereading_the_file_is_not_progress(aware):
    events = rounds(4, lambda number: [tweak(number), read(start=number * 30)])
    assert heard(events, progress_aware=aware) == [(7, "rework")]


def _multi_edit(old, new):
    return Call("MultiEdit", {"file_path": "a.py", "edits": [{"old_string": old, "new_string": new}]})


def _notebook_edit(old, new):
    return Call("NotebookEdit", {"notebook_path": "a.ipynb", "old_source": old, "new_source": new})


def _patch(old, new):
    files = f"*** Update File: b.py\n@@\n-x\n+y\n*** Update File: a.py\n@@\n context\n-{old}\n+{new}"
    return Call("apply_patch", {"input": f"*** Begin Patch\n{files}\n*** End Patch"})


@both
@pytest.mark.parametrize("make", [_multi_edit, _notebook_edit, _patch])
def test_every_kind_of_edit_is_watched(aware, make):
    lines = [f"limit = compute({number})" for number in range(5)]
    assert heard(map(make, lines, lines[1:]), progress_aware=aware) == [(4, "rework")]


@pytest.mark.parametrize(
    ("cwd", "spellings", "same"),
    [
        ("/p", ["/p/src/a.py", "src//a.py", "./src/x/../a.py", "src\\a.py"], True),
        ("C:\\Work", ["c:/work/a.py", "C:\\WORK\\A.py", "a.PY", "c://work/./a.py"], True),
        ("/p", ["a.py", "A.py", "a.PY", "A.PY"], False),
    ],
)
def test_paths_compare_normalised(cwd, spellings, same):
    assert bool(heard(tweak(number, path, cwd=cwd) for number, path in enumerate(spellings, 1))) is same


def test_the_same_edit_refused_again_nudges_with_its_reason():
    (alert,) = alerts([refused_edit(), refused_edit("\treturn price * count"), read(), refused_edit()])
    assert (alert.call, alert.detector) == (4, "failed_edit")
    assert "String to replace not found in file." in alert.note


def test_an_edit_that_lands_clears_the_refusals():
    assert not heard(
        rounds(3, lambda number: [refused_edit(), refused_edit(), fresh_edit(number)]), no_progress__limit=9
    )


def test_the_python_api():
    watch = LoopWatch(fail_limit=2, edit_limit=2)
    assert watch.command("make", True, "boom") is None
    assert watch.command("make", True, "boom", agent_id="helper") is None
    nudge = watch.command("make", failed=True, output="boom")
    assert isinstance(nudge, Nudge)
    assert nudge.toast == "loopwatch: `make` failed 2 times with the same error: boom"
    assert nudge.note.splitlines()[:3] == ["<loop-guard>", "`make` failed 2 times with the same error.", "Error: boom"]
    watch.start_turn("helper")
    assert watch.command("make", True, "boom", agent_id="helper") is None
    assert [bool(watch.edit("a.py", None, text)) for text in "abc"] == [False, False, True]


def test_the_python_api_counts_failures_with_no_output():
    watch = LoopWatch()
    assert [bool(watch.command("make", True)) for _ in range(3)] == [False, False, True]
