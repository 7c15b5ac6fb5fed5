"""Loops across the sessions of one run, in `scan`."""

import pytest

from benchmarks.invented_logs import FAILURE, START, Log
from tests.runtime.payloads import Session


def attempt(sandbox, number, *, gap=60, output=FAILURE, prompts=1, cwd=None):
    """A session that edits a file, runs the tests once and ends."""
    with Log(sandbox.root / "logs", number, cwd=cwd or str(sandbox.project), start=START + number * gap) as log:
        for _ in range(prompts):
            log.prompt(after=1)
        log.call("Edit", {"file_path": f"{log.cwd}/try_{number}.py", "old_string": "a", "new_string": "b"}, "ok")
        log.call("Bash", {"command": "pytest -q"}, output, error=output.startswith("Exit code"))
    return log


def scan(sandbox):
    return sandbox.json("scan", sandbox.root / "logs")


def test_sessions_that_leave_one_failure_standing_are_one_loop(sandbox):
    logs = [attempt(sandbox, number) for number in range(4)]
    report = scan(sandbox)
    (loop,) = report["run_loops"]
    assert [(each["id"], each["tried"]) for each in loop["sessions"]] == [
        (log.session, [f"Edit try_{number}.py"]) for number, log in enumerate(logs)
    ]
    assert loop["cost"]["calls"] == 8 and "try_0.py" in loop["note"]
    assert scan(sandbox) == report
    shown = sandbox.run("scan", sandbox.root / "logs", "--html", "page.html").stdout
    assert "4 sessions went in circles" in shown and "the same way in 4 sessions" in shown
    assert "Loops across sessions" in (sandbox.project / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "options",
    [
        lambda number: {"gap": 86_400},
        lambda number: {"prompts": 2},
        lambda number: {"cwd": f"/srv/project-{number}"},
        lambda number: {"output": FAILURE.replace("got 40", f"got {number}")},
        lambda number: {"output": "3 passed" if number == 2 else FAILURE},
    ],
    ids=["days-apart", "a-person-at-work", "other-projects", "the-failure-moves", "a-pass-between"],
)
def test_what_is_no_loop(sandbox, options):
    for number in range(4):
        attempt(sandbox, number, **options(number))
    assert scan(sandbox)["run_loops"] == []


@pytest.mark.parametrize(
    "setting", ["across_sessions.limit = 4", "across_sessions.enabled = false", "ignore_commands = ['pytest *']"]
)
def test_settings_apply(sandbox, setting):
    for number in range(3):
        attempt(sandbox, number)
    sandbox.configure(setting)
    assert scan(sandbox)["run_loops"] == []


def test_a_run_that_the_hooks_saw_may_span_days_and_can_be_dismissed(sandbox):
    for number in range(3):
        log = attempt(sandbox, number, gap=86_400)
        Session(sandbox, log.session, env={"LOOPWATCH_RUN": "nightly"}).fail(error=FAILURE)
    assert [(loop["run"], len(loop["sessions"])) for loop in scan(sandbox)["run_loops"]] == [("nightly", 3)]
    assert sandbox.run("dismiss").returncode == 0
    assert scan(sandbox)["run_loops"] == []
