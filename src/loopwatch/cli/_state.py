"""A command's way to the working state of the project that it is run in."""

import os
import sqlite3
import time
from collections.abc import Callable

from loopwatch.cli._output import UsageError
from loopwatch.storage import folders, store


def in_this_project(work: Callable[[store.Records, str], store.Result]) -> store.Result:
    state, root = folders.locate().state, folders.project_root(os.getcwd())
    try:
        return store.using(state, time.time(), lambda records: work(records, root))
    except sqlite3.Error as error:
        raise UsageError(f"{os.path.join(state, store.FILE_NAME)}: {error}. Run `loopwatch doctor`.") from None
