import json

import pytest

from benchmarks.invented_logs import Log
from loopwatch.forensics.reading.trace_format import Trace
from loopwatch.forensics.sharing.masking import for_sharing
from tests.forensics.samples import LOGS, SECRET, calls_in


def test_an_export_is_masked_and_replays_to_the_same_alerts(sandbox, tmp_path):
    with Log(tmp_path) as log:
        log.prompt("a private prompt")
        log.say(f"The key is {SECRET}.")
        log.call("mcp__db__connect", {"options": [{"password": "hunter2"}]}, f"in {sandbox.home}/db \ud800")
        log.fail(3, f"TOKEN={SECRET} /home/dev/orchard/deploy.sh")
    exported = sandbox.run("export", log.path).stdout
    assert [
        secret for secret in (SECRET, "hunter2", "/home/dev", str(sandbox.home), "private") if secret in exported
    ] == []
    trace = Trace.model_validate(json.loads(exported))
    assert (trace.format_version, trace.agent, trace.model) == (1, "claude-code", "model-a")
    sandbox.run("export", log.path, "-o", tmp_path / "trace.jsonl.gz")
    before, after = (sandbox.json("replay", path)["alerts"] for path in (log.path, tmp_path / "trace.jsonl.gz"))
    assert [alert["call"] for alert in before] == [alert["call"] for alert in after] == [4]


@pytest.mark.parametrize("name", ["codex_direct", "copilot", "gemini"])
def test_an_export_keeps_what_the_detectors_use(sandbox, tmp_path, name):
    def facts(path):
        return [call._replace(input=list(call.input), output="", cwd="") for call in calls_in(path)]

    sandbox.run("export", LOGS / f"{name}.jsonl", "-o", tmp_path / "trace")
    assert facts(tmp_path / "trace") == facts(LOGS / f"{name}.jsonl")


@pytest.mark.parametrize(
    ("text", "shared"),
    [
        ("cd /Users/some.one/src", "cd /HOME/src"),
        ("file:///home/dev/a -I/home/dev/b", "file:///HOME/a -I/HOME/b"),
        ("C:\\Users\\Some One\\a and C:/Users/dev", "/HOME\\a and /HOME"),
        ("/mnt/c/Users/dev/a /root/.ssh", "/HOME/a /HOME/.ssh"),
        ("projects/-Users-dev-src/a", "projects/-HOME-src/a"),
        (f"\x1b[1m{SECRET}", "[masked]"),
        ("src/home/index.ts api/Users/list /rooted", "src/home/index.ts api/Users/list /rooted"),
    ],
)
def test_home_folders(text, shared):
    assert for_sharing(text) == shared
