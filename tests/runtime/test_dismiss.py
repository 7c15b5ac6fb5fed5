from tests.runtime.payloads import Session, toast_in
from tests.sandbox import FIXTURES

OTHER_ERROR = "Exit code 1\nKeyError: 'discount'"


def speaks(session, times=4, **fields):
    return any(toast_in(session.fail(**fields)) for _ in range(times))


def test_it_silences_one_cause_in_one_project_and_nothing_wider(sandbox, session):
    session.fail(3)
    (alert,) = sandbox.json("log")
    assert f"Dismissed {alert['id']}: `pytest -q` failed 3 times" in sandbox.run("dismiss").stdout
    assert sandbox.json("status")["sessions"][0]["state"] == "working"
    assert not speaks(session, 9)
    assert not speaks(Session(sandbox, "later"))
    assert speaks(Session(sandbox, "another error"), error=OTHER_ERROR)
    assert speaks(Session(sandbox, "another project"), cwd=str(sandbox.home))
    assert [alert.get("dismissed", False) for alert in sandbox.json("log")] == [True, False, False]


def test_it_lifts_a_denial_at_once_and_outlives_the_store(sandbox, session):
    sandbox.configure('mode = "deny"')
    session.fail(3)
    assert session.send(session.call("PreToolUse"))
    sandbox.run("dismiss")
    assert not session.send(session.call("PreToolUse"))
    (session.state / "state-1.db").unlink()
    assert not speaks(session)


def test_it_is_listed_counted_and_undone(sandbox, session):
    session.fail(3)
    session.stop()
    Session(sandbox, "again").fail(3)
    first, second = (alert["id"] for alert in sandbox.json("log"))
    for written in (f" {first[:6].upper()}", first, second):
        assert sandbox.run("dismiss", written, cwd=sandbox.home).returncode == 0
    assert [each["alert"] for each in sandbox.json("dismiss", "--list")] == [first, second]
    stats = sandbox.json("stats")
    assert (stats["dismissed"], sum(stats["dismissed_by_detector"].values()), stats["recovery"]["overall"]) == (
        2,
        2,
        {},
    )

    assert sandbox.run("dismiss", "--undo").returncode == 0
    assert sandbox.json("dismiss", "--list") == []
    assert sandbox.json("stats")["dismissed"] == 0
    assert speaks(Session(sandbox, "after"))


def test_what_cannot_be_dismissed_gets_a_reason(sandbox, session):
    def refusal(*arguments, **options):
        done = sandbox.run("dismiss", *arguments, **options)
        assert done.returncode == 2
        return done.stderr

    session.fail(3)
    assert "has no alert about a loop" in refusal(cwd=sandbox.home)
    assert "no alert has the id 'zz'" in refusal("zz")
    assert "no alert has the id ''" in refusal("")
    assert "is not dismissed" in refusal("--undo", sandbox.json("log")[0]["id"])
    path = session.state / "history.jsonl"
    path.write_text(path.read_text().replace(sandbox.json("log")[0]["detector"], "contract"))
    assert "comes from a contract" in refusal(sandbox.json("log")[0]["id"])


def test_an_alert_of_the_first_release_is_marked_and_silences_nothing(sandbox):
    (sandbox.home / "history.jsonl").write_bytes((FIXTURES / "history-1.jsonl").read_bytes())
    env = {"LOOPWATCH_HOME": str(sandbox.home)}
    alert_id = sandbox.run("log", env=env).stdout.split()[0]
    assert "nothing is silenced" in sandbox.run("dismiss", alert_id, env=env).stdout
    assert sandbox.json("stats", env=env)["dismissed"] == 1
