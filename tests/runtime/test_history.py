"""The history file, damaged and long."""

import json
import os
import subprocess
import sys

import pytest

from loopwatch.storage import history

DAMAGE = {
    "time out of range": {"time": 1e300},
    "negative time": {"time": -1e18},
    "no time at all": {"time": float("nan")},
    "evidence": {"evidence": [{"number": 1, "label": "ls"}]},
    "level": {"level": "2"},
    "id": {"id": 5},
}
FIRST_FIELDS = (
    "time client project session agent_id agent_name call detector action toast summary loop evidence silence"
)


def test_a_damaged_line_of_any_kind_costs_only_itself(sandbox, session):
    session.fail(3)
    path = session.state / history.FILE_NAME
    good = json.loads(path.read_text())
    renamed = [{("x" if key == name else key): value for key, value in good.items()} for name in FIRST_FIELDS.split()]
    damaged = [*map(json.dumps, [*renamed, *(good | change for change in DAMAGE.values())]), "[" * 100_000]
    path.write_text("\ufeff" + "\r\n\r\n".join([json.dumps(good), *damaged]), encoding="utf-8")
    for name in ("outcomes.jsonl", "dismissals.jsonl", "faults.jsonl"):
        with (session.state / name).open("a") as file:
            print('{"time": 1e300, "client": "", "message": ""}\n{"time": 1, "loop": []}', file=file)
    for command in (["log"], ["log", "--agent", "main"], ["stats"]):
        done = sandbox.run(*command)
        assert done.returncode == 0
        assert f"history.jsonl: passed over {len(damaged)} damaged lines" in done.stderr
    assert [alert["id"] for alert in sandbox.json("log")] == [good["id"]]
    assert "Traceback" not in sandbox.run("doctor").stderr
    assert sandbox.json("dismiss")["alert"] == good["id"]


def test_an_alert_names_its_call_and_its_sessions_log(session):
    session.fail(2)
    session.send(last := session.failure())
    (row,) = history.alerts(str(session.state))
    assert (row["first_call"], row["call"], row["call_id"]) == (1, 3, last["tool_use_id"])
    assert history.find(str(session.state), row["id"][:4]) == [row]
    assert history.logs_of(str(session.state), "sess") == {session.id: [str(session.log)]}


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.parametrize("command", ["log --json", "stats"])
def test_memory_does_not_grow_with_the_history(sandbox, session, command):
    def peak_megabytes():
        code = (
            "import atexit, sys; from loopwatch.__main__ import main; "
            "atexit.register(lambda: print(open('/proc/self/status').read(), file=sys.stderr)); main()"
        )
        with open(os.devnull, "w") as nowhere:
            done = subprocess.run(
                [sys.executable, "-c", code, *command.split()], env=sandbox.env, stdout=nowhere, stderr=subprocess.PIPE
            )
        assert done.returncode == 0
        return int(done.stderr.partition(b"VmHWM:")[2].split()[0]) / 1024

    session.fail(3)
    short = peak_megabytes()
    path = session.state / history.FILE_NAME
    row = json.loads(path.read_text())
    # Held in memory, these would take about 25 MB.
    path.write_text("".join(json.dumps(row | {"session": f"s{n}", "loop_id": f"l{n}"}) + "\n" for n in range(5000)))
    assert peak_megabytes() - short < 8
