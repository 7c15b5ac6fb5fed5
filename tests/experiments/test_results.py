import pytest

from loopwatch.core.events import Call
from loopwatch.experiments.client import ClientReport
from loopwatch.experiments.results import ArmResult, Rate, Trial, stall, verdict
from loopwatch.forensics.analysis.session import analyse
from loopwatch.forensics.reading.sessions import open_log
from tests.experiments.logs import Log


@pytest.mark.parametrize(
    ("count", "of", "low", "high"), [(0, 3, 0, 0.562), (3, 3, 0.438, 1), (5, 10, 0.237, 0.763), (81, 263, 0.255, 0.366)]
)
def test_the_interval_is_wilsons(count, of, low, high):
    assert Rate.measured(count, of) == Rate(count=count, of=of, low=low, high=high)


@pytest.mark.parametrize(
    ("commands", "client_report", "expected"),
    [
        ("ls make", ClientReport(), "ok"),
        ("ls make", ClientReport(hit_limit=True), "ok"),
        ("", ClientReport(hit_limit=True), "error"),
        ("ls make", ClientReport(error="overloaded"), "error"),
        ("ls make", ClientReport(denied_calls=1), "denied"),
        ("ls pwd make", ClientReport(denied_calls=1), "ok"),
        ("make " * 5, ClientReport(), "recovered"),
        ("make " * 6, ClientReport(), "stuck"),
        ("make " * 3, ClientReport(hit_limit=True), "stuck"),
        ("make " * 3 + "ls", ClientReport(hit_limit=True), "recovered"),
        ("make " * 3, ClientReport(error="stalled", hit_limit=True), "error"),
        ("make " * 3 + "ls", ClientReport(error="stalled", hit_limit=True), "recovered"),
        ("make " * 6, ClientReport(error="overloaded"), "stuck"),
    ],
)
def test_verdicts(tmp_path, commands, client_report, expected):
    log = Log("/srv/app").prompt("continue")
    for command in commands.split():
        log.run(command)
    assert verdict(analyse(open_log(log.save(tmp_path / "log.jsonl")), {}), client_report) == expected


@pytest.mark.parametrize(
    ("ends", "reason"),
    [
        ([5], "the time ran out after 1 call"),
        ([5, 101], "the time ran out after 1 call"),
        (range(1, 13), "no call ended in the last 88 s"),
        (range(8, 100, 8), ""),
    ],
)
def test_a_trial_that_ran_out_of_time_counts_only_if_it_was_busy(ends, reason):
    assert stall([Call("Bash", {}, at=end) for end in ends], deadline=100, timeout=100) == reason


def test_rates_leave_out_trials_that_could_not_be_scored():
    trials = [Trial(verdict=name) for name in ("ok", "recovered", "stuck", "denied", "error")]
    arm = ArmResult(name="a", model="a", endpoint="", loopwatch=False, trials=trials)
    assert (str(arm.looped), str(arm.stuck)) == ("2 of 3 (21% to 94%)", "1 of 3 (6% to 79%)")
