"""Worker processes, for reading that is worth spreading over the cores."""

import os
import signal
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

_MOST_WORKERS = 61  # Windows allows no more.


def cores() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(usable, _MOST_WORKERS)


@contextmanager
def pool_of(workers: int) -> Iterator[Executor]:
    from concurrent.futures import ProcessPoolExecutor  # Slow to import, and small jobs never need it.

    pool = ProcessPoolExecutor(workers, initializer=_die_on_interrupt)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def _die_on_interrupt() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
