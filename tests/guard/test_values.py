"""Arguments and results of any type."""

import enum
import subprocess
from datetime import date
from decimal import Decimal

import pytest

from loopwatch import LoopGuard, LoopGuardConfig

Colour = enum.Enum("Colour", "RED")
FAILURE = "FAILED tests/test_total.py::test_total - AssertionError: assert 41 == 42\n1 failed in 0.1s"


def blocked(results):
    """Whether one call is blocked after it has given these results."""
    guard = LoopGuard()
    for result in results:
        guard.check_call("report", {})
        guard.record_result("report", {}, result)
    return guard.check_call("report", {}).blocked


@pytest.mark.parametrize("key", [date(2030, 1, 2), (1, "a"), Colour.RED, Decimal("1.5"), b"a", frozenset("a"), None, 1])
def test_a_key_may_be_of_any_type(key):
    assert blocked([[{key: 1, "other": 0}]] * 3)
    assert not blocked([[{key: number, "other": 0}] for number in range(3)])
    guard = LoopGuard()
    assert [guard.check_call("tool", {"by": {key: 1}}).blocked for _ in range(4)] == [False, False, False, True]


def test_a_result_may_hold_itself_or_be_very_deep():
    circular, deep = {}, []
    circular["self"] = circular
    for _ in range(5000):
        deep = [deep]
    assert blocked([circular] * 3) and blocked([deep] * 3)


@pytest.mark.parametrize(
    "result",
    [
        FAILURE.encode(),
        {"stdout": FAILURE, "stderr": "", "exit_code": 1},
        subprocess.CompletedProcess("pytest", 1, FAILURE.encode(), b""),
        [{"type": "text", "text": FAILURE}],
    ],
)
def test_a_commands_failure_is_read_from_a_result_that_is_not_text(result):
    guard = LoopGuard()
    verdicts = [guard.record_result("Bash", {"command": "pytest"}, result) for _ in range(3)]
    assert "test_total" in verdicts[2].reason


def test_a_refusal_recorded_inside_a_structure_does_not_lift_it():
    guard = LoopGuard(LoopGuardConfig(max_identical_calls=1))
    guard.check_call("A", {})
    guard.record_result("A", {}, "pending")
    for _ in range(3):
        verdict = guard.check_call("A", {})
        assert verdict.blocked
        guard.record_result("A", {}, {"error": verdict.reason})


def test_progress_counts_with_the_detectors_turned_off():
    guard = LoopGuard(LoopGuardConfig(settings={"enabled": False}))
    for number in range(6):
        assert not guard.check_call("report", {}).blocked
        guard.record_result("report", {}, f"{number} rows")
    assert not any(guard.record_result("Bash", {"command": "make"}, "boom", error=True).reason for _ in range(6))


def test_a_result_that_only_shrinks_is_progress():
    assert not blocked(["\n".join("abcdef"[:left]) for left in (5, 4, 3)])


def test_a_call_that_the_user_rejected_is_not_progress():
    guard, verdicts = LoopGuard(), []
    guard.record_result("search", {"query": "toml"}, "One result.")
    for _ in range(4):
        verdicts.append(guard.check_call("deploy", {}).blocked)
        guard.record_result("deploy", {}, "The user rejected this call.", error=True)
    assert verdicts == [False, False, False, True]
