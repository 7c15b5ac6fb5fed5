"""One failure that outlasts the sessions of a run."""

import itertools

import pytest

from loopwatch.core import across_sessions
from loopwatch.core.events import Call
from loopwatch.core.observation import observe
from loopwatch.storage import runs
from tests.runtime.payloads import ERROR, Session, note_in, toast_in

OTHER_ERROR = "Exit code 1\nKeyError: 'discount'"
_numbers = itertools.count()


def fresh(sandbox, run="night"):
    return Session(sandbox, f"session-{next(_numbers)}", env={"LOOPWATCH_RUN": run} if run else {})


def attempt(session, path="cart.py"):
    """Meet the failure, change a file and meet it again. Returns the answers that said anything."""
    answers = [session.prompt(), session.fail(), session.edit(path), session.fail(), session.stop()]
    return [answer for answer in answers if answer]


def test_the_fresh_session_is_told_what_the_earlier_ones_tried(sandbox):
    assert attempt(fresh(sandbox), "cart.py") == attempt(fresh(sandbox), "tax.py") == []
    (answer,) = attempt(fresh(sandbox), "rates.py")
    assert "`pytest -q` failed the same way in 3 sessions of this run" in toast_in(answer)
    note = note_in(answer)
    assert "expected 108, got 120" in note
    assert "Session 1: `Edit cart.py`. It met the failure 2 times.\n- Session 2: `Edit tax.py`" in note
    (answer,) = attempt(last := fresh(sandbox))
    assert "in 4 sessions" in toast_in(answer) and "Session 3: `Edit rates.py`" in note_in(answer)
    assert runs.names(str(last.state))[last.id] == "night"
    assert [
        (alert["level"], alert["run"], alert["outcome"], alert["final_repeats"]) for alert in sandbox.json("log")
    ] == [
        (1, "night", "continued", 4),
        (2, "night", "continued", 4),
    ]
    assert sandbox.json("stats")["loops"] == 1

    fresh(sandbox).succeed("pytest -q")
    assert {alert["outcome"] for alert in sandbox.json("log")} == {"recovered"}
    assert attempt(fresh(sandbox)) == []


@pytest.mark.parametrize("names", [[None] * 3, ["a", "b", "c"]])
def test_sessions_that_share_no_run_are_apart(sandbox, names):
    assert [fresh(sandbox, name).fail() for name in names] == [{}] * 3


@pytest.mark.parametrize(
    "setting",
    ["across_sessions.enabled = false", "across_sessions.limit = 4", 'ignore_commands = ["pytest*"]', 'mode = "log"'],
)
def test_settings_keep_it_quiet(sandbox, setting):
    sandbox.configure(setting)
    assert [fresh(sandbox).fail() for _ in range(3)] == [{}] * 3


def test_it_can_be_dismissed(sandbox):
    assert [fresh(sandbox).fail() for _ in range(3)][-1]
    sandbox.run("dismiss")
    assert not fresh(sandbox).fail()


FAILS, PASSES = ("pytest -q", ERROR), ("pytest -q", "3 passed")


def failing_tests(count):
    lines = [f"FAILED test_cart.py::test_{number} - assert 1 == 2" for number in range(count)]
    return "pytest -q", "\n".join(["Exit code 1", *lines, f"{count} failed in 0.1s"])


def streaks(*sessions, side_by_side=False):
    summaries = []
    for index, calls in enumerate(sessions):
        summaries.append(summary := across_sessions.new_summary(str(index)))
        for number, (command, output) in enumerate(calls, start=1):
            at = number if side_by_side else 100 * index + number
            call = Call("Bash", {"command": command}, output, error=output.startswith("Exit code"), at=at)
            across_sessions.note_call(summary, observe(call), number)
    return [streak.sessions for streak in across_sessions.find_all(summaries, 3)]


def test_a_run_has_one_loop_whatever_the_spelling_and_the_sessions_between():
    respelled = ("pytest -x | tail -20", ERROR)
    assert streaks([FAILS], [respelled], [("ls", "a.py")], [FAILS], [FAILS]) == [["0", "1", "3", "4"]]


@pytest.mark.parametrize(
    "sessions",
    [
        [[FAILS, PASSES]] * 5,
        [[FAILS], [FAILS], [PASSES], [FAILS], [FAILS]],
        [[("pytest -q", f"Exit code 1\nAssertionError: {name} is missing")] for name in ("tax", "fee", "tip")],
        [[failing_tests(count)] for count in (30, 29, 28, 27)],
        [[("pytest -q", f"Exit code 1\nFAILED t.py::test_total - assert {got} == 108")] for got in (90, 100, 105)],
        [[FAILS, ("ruff check", OTHER_ERROR), ("ruff check", "All checks passed")]] * 5,
        [[("python app.py", "Exit code 127\nbash: python: command not found"), ("python3 app.py", "ok")]] * 5,
        [[("cat TODO.md", "Exit code 1\ncat: TODO.md: No such file or directory")]] * 5,
    ],
    ids=[
        "each fixes it",
        "a pass between",
        "the error moves",
        "fewer tests fail",
        "the value moves",
        "other work",
        "a missing program",
        "a missing file",
    ],
)
def test_healthy_runs_have_none(sessions):
    assert streaks(*sessions) == []


def test_sessions_that_run_side_by_side_are_no_loop():
    sessions = [[FAILS, ("ls", "a.py")]] * 4
    assert streaks(*sessions) and not streaks(*sessions, side_by_side=True)
