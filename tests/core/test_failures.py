"""Failures are followed by their causes, whatever else the output shows."""

import pytest

from loopwatch.core.events import Call, Turn
from loopwatch.core.observation import observe
from tests.core.calls import ERROR, alerts, fail, fresh_edit, heard, read, refused_edit, rounds, run, tool

ONLY_SAME_FAILURE = {"no_progress__enabled": False, "error_streak__enabled": False, "similar_calls__enabled": False}


def pytest_run(*failures, passed=5, command="pytest -q", noise=""):
    lines = [f"FAILED tests/test_cart.py::{failure}" for failure in failures]
    return fail(command, "\n".join([noise, *lines, f"{len(failures)} failed, {passed} passed in 0.1s"]))


def patching(count, check):
    return rounds(count, lambda n: [fresh_edit(n), check(n)])


def reads(count, start=0):
    return [read(f"/p/other_{number}.py") for number in range(start, start + count)]


TOTAL, TAX = "test_total - assert 120 == 108", "test_tax - assert 7 == 9"
PASSES = run("pytest -q", "6 passed in 0.1s")


@pytest.mark.parametrize("noise", ["DEBUG total is {n}", "listening on port 80{n}1", "    total = price * {n}"])
def test_one_changing_line_does_not_hide_a_failure(noise):
    events = patching(15, lambda n: fail(error=f"{noise.format(n=n)}\n{ERROR}"))
    assert heard(events)[0] == (8, "same_failure")


def test_failures_that_take_turns_are_one_loop():
    found = alerts(patching(15, lambda n: pytest_run(TOTAL if n % 2 else TAX)))
    assert [(alert.call, alert.detector) for alert in found] == [(14, "same_failure")]


def test_one_assertion_through_every_spelling_and_filter():
    summary = "FAILED tests/test_cart.py::test_total - assert 120 == 108\n1 failed, 5 passed in 0.1s"
    trace = "___ test_total ___\n>   assert total() == 108\nE   assert 120 == 108\n"
    checks = [
        run("pytest -q | tail -2", summary),
        fail("pytest -x --tb=short", trace + summary),
        fail("pytest -v", f"tests/test_cart.py::test_total FAILED [ 16%]\n{trace}{summary}"),
        run("pytest --tb=long | head -4", f"=== FAILURES ===\n{trace}"),
    ]
    assert heard(patching(4, lambda n: checks[n - 1])) == [(8, "same_failure")]


def test_each_of_three_failing_commands_gets_its_alert():
    events = [fail(f"npm run {name}", f"Error: {name} is broken") for name in ("build", "test", "lint") for _ in "abc"]
    assert heard(events) == [(3, "failing_command"), (6, "failing_command"), (9, "failing_command")]


def test_a_first_run_that_prints_more_is_the_same_failure():
    failure = "test tests::adds ... FAILED\ntest result: FAILED. 0 passed; 1 failed"
    events = [fail("cargo test", f"   Compiling cart v0.1.0\n{failure}"), *[fail("cargo test", failure)] * 2]
    assert heard(events) == [(3, "failing_command")]


def test_the_note_names_the_test_and_what_has_been_tried():
    tries = [fresh_edit(1), run("pip install tax", "done"), fresh_edit(2)]
    events = [run("make setup"), pytest_run(TOTAL), tries[0], read(), pytest_run(TOTAL), *tries[1:], pytest_run(TOTAL)]
    (alert,) = alerts(events)
    assert alert.toast.endswith(": test_total: assert 120 == 108")
    assert alert.note.splitlines()[2:4] == [
        "Error: test_total: assert 120 == 108",
        "Already tried since it first appeared, without fixing it: `Edit /p/a.py` (2 times), `pip install tax`.",
    ]


def test_a_plain_rerun_has_no_list_of_tries():
    assert "tried" not in alerts([fail()] * 3)[0].note


PROGRESS = {
    "a set that shrinks": lambda n: pytest_run(TOTAL, *(f"test_{k} - assert {k}" for k in range(9 - n))),
    "a changed actual value": lambda n: pytest_run(f"test_total - assert {120 - n} == 108"),
    "a known failure while more tests pass": lambda n: pytest_run(TOTAL, passed=5 + n),
    "a result that moves beside a vague error": lambda n: fail("./check", f"score {n}0\nerror: too low"),
}


@pytest.mark.parametrize("name", PROGRESS)
def test_progress_is_quiet(name):
    assert heard(patching(6, PROGRESS[name])) == []


def noisy(number):
    return pytest_run(TOTAL, noise=f"debug {number}")


@pytest.mark.parametrize(
    ("between", "forgotten"),
    [
        ([run("pytest other.py", "2 passed in 0.1s")], True),
        ([run("git checkout main", "Switched")], True),
        ([run("pytest -q", "all is well")], True),
        ([run("pytest -q")], True),
        ([Turn()], True),
        (reads(14), True),
        (reads(6), False),
        ([run("git checkout -- a.py")], False),
        ([run("pytest -q | grep nothing")], False),
        ([run("make docs", "built")], False),
    ],
)
def test_when_a_failure_is_forgotten(between, forgotten):
    assert bool(heard([*patching(3, noisy), *between, fresh_edit(9), noisy(9)])) is not forgotten


def test_sightings_far_apart_take_one_more():
    events = rounds(5, lambda n: [*reads(7, 10 * n), fresh_edit(n), noisy(n)])
    assert heard(events) == [(45, "same_failure")]


def test_a_test_whose_assertion_is_not_shown_may_have_changed():
    events = patching(9, lambda n: pytest_run("test_total", noise=f"debug {n}"))
    assert heard(events) == [(14, "same_failure")]


def test_one_exception_from_script_after_script():
    events = patching(9, lambda n: fail(f"python try_{n}.py", f"try {n}\nKeyError: 'tax'"))
    assert heard(events, rewording__enabled=False)[0] == (10, "same_failure")


def test_a_view_with_only_the_total_is_part_of_the_same_failure():
    views = [run(f"pytest -q | tail -1 | cut -c1-{n}0", f"1 failed, 5 passed in 0.{n}s" + "." * n) for n in range(9)]
    assert heard([pytest_run(TOTAL), *views], **ONLY_SAME_FAILURE)[0] == (5, "same_failure")


@pytest.mark.parametrize(
    ("make", "call"),
    [
        (lambda n: fail(f"curl host{n}.test", f"curl: (6) Could not resolve host: host{n}.test"), 7),
        (lambda n: fail(f"./serve {n}", "error: bind: operation not permitted"), 4),
        (lambda n: tool("WebFetch", "Request failed with status code 403", True, url=f"site{n}"), 6),
    ],
)
def test_one_refusal_under_other_arguments(make, call):
    assert heard(map(make, range(9)), **ONLY_SAME_FAILURE)[0] == (call, "same_failure")


HEALTHY = {
    "error cases tested on purpose": [fail(f"./cli --bad{n}; echo $?", "error: bad usage") for n in range(3)]
    + [run(f"./cli {n}; echo exit $?", "error: bad usage\nexit 2") for n in range(5)],
    "error cases that are described as such": [
        Call(
            "Bash", {"command": f"./cli {n}", "description": "Test error handling"}, "Exit code 1\nValueError: no", True
        )
        for n in range(4)
    ],
    "a few commands with one stock error": [fail(f"./cli {n}", "error: bad usage") for n in range(5)],
    "different things that are missing": [fail(f"cat {n}.cfg", f"cat: {n}.cfg: No such file") for n in range(9)],
    "a few probes with one stock error": [tool("Read", "File does not exist.", True, file_path=n) for n in "abcde"],
    "calls cancelled beside a failure": [tool("Read", "Sibling tool call errored", True, file_path="a")] * 12,
    "calls that the person turned down": [Call("Bash", {"command": "x"}, "The user doesn't want to", True)] * 12,
    "a failure on commit after commit": rounds(9, lambda n: [run("git bisect bad", f"{n} left"), fail()]),
    "a passing test, run five times": [PASSES] * 5,
    "a failure that a poll keeps showing": [tool("BashOutput", f"{n}%\n{ERROR}", bash_id="1") for n in range(9)],
    "reads that the client demands": [read(f"/{n}") for n in range(6)]
    + rounds(5, lambda n: [refused_edit(path=f"/{n}")._replace(output="File has not been read yet."), read(f"/{n}")]),
}


@pytest.mark.parametrize("name", HEALTHY)
def test_healthy_failures_are_quiet(name):
    assert heard(HEALTHY[name]) == []


def test_a_passing_test_that_is_run_without_end_is_a_loop():
    assert heard([PASSES] * 13) == [(12, "identical_calls")]


def test_a_failure_that_comes_through_a_poll_counts():
    events = patching(4, lambda n: tool("write_stdin", pytest_run(TOTAL).output, session_id=n))
    assert heard(events) == [(8, "same_failure")]


def test_turning_off_failing_command_leaves_one_failing_command_alone():
    assert heard([fail()] * 9, failing_command__enabled=False) == []
    assert heard(patching(4, noisy), failing_command__enabled=False) == [(8, "same_failure")]


def test_an_old_failure_does_not_count_after_other_work():
    assert heard([fail(), *reads(20), fail(), fail()]) == [(23, "failing_command")]
    assert heard([fail(), *reads(20), fresh_edit(1), fail(), fail()]) == []
    assert heard([refused_edit(), refused_edit(), *reads(20), refused_edit()]) == []


@pytest.mark.parametrize(
    "summary", ["\n 1290 pass\n 0 fail\nRan 1290 tests across 9 files.", "Ran 9 tests in 0.1s\n\nOK (skipped=1)"]
)
def test_a_logged_error_before_a_green_summary_is_a_pass(summary):
    seen = observe(run("make test", f"Error: the queue is empty\n{summary}"))
    assert (seen.failed, seen.passed) == (False, True)


def test_an_error_that_the_command_coped_with_is_no_failure():
    assert not observe(run("pip install a", "ERROR: no wheel for a\nSuccessfully installed a")).failed
    assert not observe(run("./sync", "error: one retry\n" + "copied a file\n" * 100)).failed
    assert observe(run("./sync", "copied a file\n" * 100 + "error: the disk is full")).failed


def delegation(task, report):
    return tool("Agent", report, prompt=task)


@pytest.mark.parametrize(
    "between", [delegation("Run the migrations", "Done."), delegation("Paint it blue", "I cannot."), fresh_edit(1)]
)
def test_what_ends_a_run_of_subagents_that_give_up(between):
    tries = [delegation(f"Run the migrations, try {n}", f"I could not connect ({n}).") for n in range(4)]
    assert heard([*tries[:3], read(), tries[3]]) == [(5, "respawning")]
    assert heard([*tries[:3], between, tries[3]]) == []
