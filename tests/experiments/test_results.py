import pytest

from loopwatch.experiments.client import Outcome
from loopwatch.experiments.results import ArmResult, Rate, Trial, verdict
from loopwatch.forensics.sessions import open_log
from loopwatch.forensics.survey import survey
from tests.experiments.logs import Log


@pytest.mark.parametrize(
    ("count", "of", "low", "high"), [(0, 3, 0, 0.562), (3, 3, 0.438, 1), (5, 10, 0.237, 0.763), (81, 263, 0.255, 0.366)]
)
def test_the_interval_is_wilsons(count, of, low, high):
    assert Rate.measured(count, of) == Rate(count=count, of=of, low=low, high=high)


@pytest.mark.parametrize(
    ("commands", "outcome", "expected"),
    [
        ("ls make", Outcome(), "ok"),
        ("ls make", Outcome(hit_limit=True), "ok"),
        ("", Outcome(hit_limit=True), "error"),
        ("ls make", Outcome(error="overloaded"), "error"),
        ("ls make", Outcome(denied_calls=1), "denied"),
        ("ls pwd make", Outcome(denied_calls=1), "ok"),
        ("make " * 5, Outcome(), "recovered"),
        ("make " * 6, Outcome(), "stuck"),
        ("make " * 3, Outcome(hit_limit=True), "stuck"),
        ("make " * 3 + "ls", Outcome(hit_limit=True), "recovered"),
    ],
)
def test_verdicts(tmp_path, commands, outcome, expected):
    log = Log("/srv/app").prompt("continue")
    for command in commands.split():
        log.run(command)
    assert verdict(survey(open_log(log.save(tmp_path / "log.jsonl")), {}), outcome) == expected


def test_rates_leave_out_trials_that_could_not_be_scored():
    trials = [Trial(verdict=name) for name in ("ok", "recovered", "stuck", "denied", "error")]
    arm = ArmResult(name="a", model="a", endpoint="", loopwatch=False, trials=trials)
    assert (str(arm.looped), str(arm.stuck)) == ("2 of 3 (21% to 94%)", "1 of 3 (6% to 79%)")
