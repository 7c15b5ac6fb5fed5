"""A command's way to the working state."""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from loopwatch.cli._output import UsageError
from loopwatch.storage import folders, store


@contextmanager
def reporting_store_errors() -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        path = os.path.join(folders.locate().state, store.FILE_NAME)
        raise UsageError(f"{path}: {error}. Run `loopwatch doctor`.") from None


def in_this_project(work: Callable[[store.Records, str], store.Result]) -> store.Result:
    state, root = folders.locate().state, folders.project_root(os.getcwd())
    with reporting_store_errors():
        return store.using(state, time.time(), lambda records: work(records, root))
