"""Asks the judge, and delivers its verdicts. Imported only when `judge.enabled` is set."""

from loopwatch.runtime.transaction import Transaction


def consult(transaction: Transaction) -> None:
    """With the store locked, once the engine has had the hook's events.

    A question is started from `transaction.afterwards`, which runs when the lock has been released.
    """
