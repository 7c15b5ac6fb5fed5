from itertools import pairwise

import pytest

from loopwatch.core.events import Compact, Turn
from loopwatch.core.observation import observe
from loopwatch.judge import schedule
from loopwatch.judge.verdict import Verdict
from tests.judge.runs import DEFAULTS, FIRST_DUE, probe, probes, review, shell

FAILING = shell("make", "Exit code 2\nerror: no rule for cart.o", failed=True)


def asked_at(events, **settings):
    return [question.call for question in review(events, **settings).questions]


def warned_at(events, score=9, **settings):
    run = review(events, **settings)
    verdicts = {question.text: Verdict(score, "Stuck.", "") for question in run.questions}
    return [(alert.call, alert.level) for alert, _ in run.opinions(verdicts, run.settings)]


def test_healthy_work_is_asked_about_now_and_then_and_short_turns_never():
    assert 2 <= len(asked_at(probes(120))) <= 10
    assert asked_at([event for call in probes(120) for event in (Turn(), call)]) == []


def test_suspicion_brings_questions_forward_but_never_close_together():
    asked = asked_at([FAILING] * 40)
    assert asked[0] <= 8
    assert len(asked) > 3 * len(asked_at(probes(40)))
    assert min(later - earlier for earlier, later in pairwise(asked)) >= 3


def test_the_cap_is_for_the_whole_session():
    events = [*probes(100), Turn(), *probes(100, agent_id="helper")]
    assert len(asked_at(events, **{"judge.max_questions": 3})) == 3


@pytest.mark.parametrize("settings", [{"watch_subagents": False}, {"enabled": False}, {"ignore_commands": ["./p*"]}])
def test_what_the_rules_do_not_watch_is_not_asked_about(settings):
    assert asked_at(probes(100, agent_id="helper"))
    assert asked_at(probes(100, agent_id="helper"), **settings) == []


def test_a_window_holds_only_this_agents_watched_calls_of_this_turn():
    others = [shell("./secret"), shell("./refused", refused=True), shell("./helpers", agent_id="helper")]
    events = [shell("./earlier"), Turn(), *probes(FIRST_DUE - 1), *others, Compact(), probe(500)]
    (question,) = review(events, ignore_commands=["./secret"]).questions
    assert not [word for word in ("secret", "refused", "helpers", "earlier") if f"./{word}" in question.text]
    assert "compacted" in question.text


def test_a_verdict_comes_one_call_later_if_it_reaches_the_threshold():
    threshold = DEFAULTS["judge.threshold"]
    assert warned_at(probes(FIRST_DUE + 1), threshold) == [(FIRST_DUE + 1, 1)]
    assert warned_at(probes(FIRST_DUE + 1), threshold - 1) == []
    assert warned_at([*probes(FIRST_DUE), Turn(), probe(500)]) == []


def test_a_loop_that_a_rule_has_just_warned_of_is_not_warned_of_again():
    run = review([FAILING] * 10)
    assert run.questions
    assert run.rule_alerts
    assert warned_at([FAILING] * 10) == []


def test_a_loop_that_goes_on_is_warned_of_ever_more_rarely():
    warnings = schedule.no_warnings()
    calls = [call for call in range(6, 400, 4) if schedule.take_verdict(warnings, call, is_loop=True)]
    assert calls == [6, 30, 102, 318]
    assert schedule.take_verdict(warnings, 322, is_loop=False) == 0
    assert schedule.take_verdict(warnings, 326, is_loop=True) == 1


@pytest.mark.parametrize(
    ("calls", "suspicion", "has_moved_on"),
    [
        ([FAILING] * 8, 1, False),
        (probes(2), 0, False),
        ([shell("make", "built")], 1, True),
        (probes(5), 0, True),
        ([FAILING] * 13, 1, True),
    ],
)
def test_an_answer_is_dropped_once_the_agent_has_moved_on(calls, suspicion, has_moved_on):
    state = schedule.new_schedule()
    schedule.count_call(state, observe(FAILING), 1)
    schedule.note_question(state, 1)
    for call in calls:
        schedule.count_call(state, observe(call), suspicion)
    assert schedule.wants_verdict(state) != has_moved_on
