"""A contract holds when the store does not."""

import errno
import sqlite3
from contextlib import closing, contextmanager

import pytest

from loopwatch.contracts.enforcement import gates
from loopwatch.storage import mirror, store
from tests.contracts.conftest import Session

CLAUSES = {"budgets": {"tool_calls": 5}, "gates": {"push": {"commands": ["git push"]}}, "disable_switch": "STOP"}


@pytest.fixture(autouse=True)
def expect_faults(monkeypatch):
    monkeypatch.setattr(Session, "expects_faults", True)
    monkeypatch.setattr(store, "LOCK_SECONDS", 0)


@contextmanager
def locked(sandbox, monkeypatch):
    with closing(sqlite3.connect(sandbox.home / store.FILE_NAME, isolation_level=None)) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        yield


@contextmanager
def full(sandbox, monkeypatch):
    def refuse(error):
        def raise_it(*_):
            raise error

        return raise_it

    with monkeypatch.context() as patch:
        patch.setattr(store.Records, "put", refuse(sqlite3.OperationalError("database or disk is full")))
        patch.setattr(mirror, "open_private", refuse(OSError(errno.ENOSPC, "No space left on device")))
        yield


@contextmanager
def damaged(sandbox, monkeypatch):
    (sandbox.home / store.FILE_NAME).write_bytes(b"not a database" * 100)
    yield


@contextmanager
def deleted(sandbox, monkeypatch):
    (sandbox.home / store.FILE_NAME).unlink()
    yield


@pytest.fixture(params=[locked, full, damaged, deleted])
def fault(request, sandbox, monkeypatch):
    return lambda: request.param(sandbox, monkeypatch)


def test_gates_and_the_switch_hold_and_the_person_is_told(fault, bound, sandbox):
    session = bound(CLAUSES)
    sandbox.configure("")  # Only the pinned terms are left.
    with fault():
        answer = session.shell("git push")
        assert (answer.decision, 'loop contract "test"' in answer.toast) == ("ask", True)
        assert session.allowed(1) == 1
        (sandbox.project / "STOP").touch()
        answer = session.shell("git push")
        assert (answer.decision, "switched off" in answer.stop) == ("deny", True)
    assert sum("spare copy" in toast or "NOT counted" in toast for toast in session.said("toast")) == 1
    assert sandbox.run("log", "--check").returncode == 1


def test_a_spent_budget_stays_spent_in_its_session_and_its_run(fault, bound):
    session = bound(CLAUSES, run="night")
    assert session.allowed(6) == 5
    with fault():
        session.prompt()
        assert "budget of 5 tool calls" in session.shell().reason
        assert bound(run="night").allowed(1) == 0
    session.prompt("loopwatch carry on 1")
    assert session.allowed(6) == 5


@pytest.mark.parametrize("fault", [locked, damaged], indirect=True)
def test_counting_and_verification_go_on_through_a_fault(fault, bound):
    session = bound(CLAUSES | {"verification": {"commands": ["pytest"]}})
    session.allowed(2)
    with fault():
        session.edit()
        assert session.stop().send_back
    assert session.stop().send_back
    assert session.allowed(3) == 2


def test_a_session_that_starts_while_the_store_is_locked_is_bound(bound, sandbox, monkeypatch):
    bound(CLAUSES)
    with locked(sandbox, monkeypatch):
        session = bound()
        assert session.allowed(3) == 3
    assert session.allowed(3) == 2


def test_when_nothing_can_be_saved_no_work_passes_as_verified_and_no_agent_is_sent_round(bound, sandbox, monkeypatch):
    session = bound(CLAUSES | {"verification": {"commands": ["pytest"]}})
    with full(sandbox, monkeypatch):
        session.edit()
        answer = session.stop()
    assert (answer.send_back, "unverified" in answer.stop) == ("", True)


@pytest.mark.parametrize("spoil", [lambda path: path.write_text("[1, {"), lambda path: path.unlink()])
def test_when_the_spare_copies_are_gone_too_the_person_is_asked(spoil, bound, sandbox, monkeypatch):
    session = bound(CLAUSES)
    for path in (sandbox.home / mirror.FOLDER_NAME).iterdir():
        spoil(path)
    with damaged(sandbox, monkeypatch):
        assert "lost count of its budgets" in session.shell().reason
    session.prompt("loopwatch carry on 1")
    assert session.allowed(1) == 1


def test_a_call_that_cannot_be_checked_is_held(bound, monkeypatch):
    session = bound(CLAUSES)
    monkeypatch.delattr(gates, "holding")
    assert "could not be checked" in session.shell("git push").reason


def test_without_a_contract_a_fault_blocks_nothing(fault, bound):
    session = bound(run="night")
    with fault():
        assert session.shell("git push").decision is None
        assert not session.stop().stop
    assert "contract" not in "".join(session.said("toast"))
