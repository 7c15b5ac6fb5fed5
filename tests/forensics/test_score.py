from random import Random
from string import ascii_uppercase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loopwatch.core.events import Text
from loopwatch.forensics.analysis.scores import Scores
from tests.forensics.samples import PHRASE, pi_go, pi_go_call, report_on


def thoughts(count):
    return [("thinking", f"Case {number} gives {number**3}. ") for number in range(count)]


@pytest.mark.parametrize(
    ("rows", "figures"),
    [
        (thoughts(19), (19, 0, 0, "ok")),
        (thoughts(20), (20, 0, 0, "suspect")),
        ([*thoughts(15), *pi_go_call("ls", {}, {}), *thoughts(10)], (15, 0, 0, "ok")),
        ([("thinking", "A fine plan has many steps. " * 11)], (1, 11, 28, "ok")),
        ([("thinking", "A fine plan has many steps. " * 12)], (1, 12, 28, "loop")),
        ([("llm_text", "A fine plan has many steps. " * 12)], (0, 12, 28, "loop")),
        ([("thinking", piece) for piece in ["A fine plan ha", "s many steps. "] * 12], (24, 12, 28, "loop")),
        ([("thinking", "-" * 3000)], (1, 0, 0, "ok")),
        ([("llm_text", "| name | 0 | none |\n" * 40)], (0, 0, 0, "ok")),
    ],
    ids=["19-thoughts", "20-thoughts", "run-ended", "11-copies", "12-copies", "text", "streamed", "rule", "table"],
)
def test_verdicts(tmp_path, rows, figures):
    report = report_on(pi_go(tmp_path / "a.log", *rows))
    assert (report.think_run, report.reps, report.period, report.verdict) == figures


@given(st.integers(0, 9000), st.integers(16, 500), st.integers(9, 13))
def test_repetition_is_found_wherever_it_lies_in_a_long_block(before, period, copies):
    filler = "".join(text for _, text in thoughts(900))
    unit = "".join(Random(period).choices(ascii_uppercase, k=period))
    scores = Scores()
    scores.take(Text(f"{filler[:before]}({unit * copies}){filler}", "thinking"))
    scores.end()
    assert (scores.reps, len(scores.unit)) == (copies, period)


def test_the_command_prints_each_figure_and_exits_0(sandbox, tmp_path):
    rows = [("thinking", PHRASE * 13), ("thinking", "Let me double-check. LET ME RUN it."), *pi_go_call("ls", {}, {})]
    path = pi_go(tmp_path / "a.log", *rows)
    result = sandbox.run("score", path)
    assert result.returncode == 0 and result.stdout.startswith("loop")
    assert "think_run=2  reps=13  period=32  intent=14  calls=1" in result.stdout
    (scored,) = sandbox.json("score", path)
    assert (scored["reps"], scored["verdict"], scored["model"]) == (13, "loop", "model-a")
