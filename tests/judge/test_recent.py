import pytest

from loopwatch.core.events import Call, Turn
from loopwatch.forensics.reading.sessions import open_log
from loopwatch.judge import recent
from tests.judge.runs import entries, probe, probes
from tests.sandbox import FIXTURES


@pytest.mark.parametrize("name", ["codex_code_mode", "codex_direct", "copilot", "gemini", "qwen"])
def test_a_live_window_has_the_calls_that_a_replay_finds_in_the_last_turn(name, tmp_path):
    path = tmp_path / "log.jsonl"
    path.write_bytes((FIXTURES / f"logs/{name}.jsonl").read_bytes() + b'7\nnot json\n{"cut": ')
    log, expected = open_log(path), []
    for event in log.events():
        if isinstance(event, Turn) and not event.agent_id:
            expected = []
        elif isinstance(event, Call) and not event.agent_id and not event.refused:
            expected.append((event.input, event.output))
    found = recent.from_log(log.client, str(path), log.facts.session_id, None)
    assert expected
    assert [(entry.seen.call.input, entry.seen.call.output) for entry in found] == expected


@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.parametrize("logged", [2, 3])
def test_the_hooks_own_call_is_in_the_window_once(has_ids, logged):
    calls = [probe(number, call_id=str(number)) for number in range(3)] if has_ids else probes(3)
    assert [entry.seen.call for entry in recent.with_latest(entries(*calls[:logged]), calls[-1:])] == calls


def test_a_logged_call_is_known_under_another_id():
    logged = [probe(number, call_id=str(number)) for number in range(3)]
    assert len(recent.with_latest(entries(*logged), [logged[-1]._replace(call_id="from the hook")])) == 3
