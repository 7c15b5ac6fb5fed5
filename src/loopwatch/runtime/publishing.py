"""What follows a transaction: the history is written first, and only then is any other process started."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from loopwatch.runtime import sinks
from loopwatch.runtime.transaction import Context
from loopwatch.storage import history


def publish(
    context: Context,
    rows: Sequence[history.AlertRow],
    settings: Mapping[str, Any],
    afterwards: Iterable[Callable[[], None]] = (),
) -> None:
    """Each task is tried whatever became of the others, so a team hears of a stop even when the disk is full.

    The first error is raised at the end.
    """
    tasks: list[Callable[[], None]] = [partial(history.add, context.folders.state, row) for row in rows]
    tasks += afterwards
    if rows and sinks.in_use(settings):
        from loopwatch.runtime.sinks import delivery

        tasks.append(partial(delivery.start, rows, settings, context.folders, context.environ))
    errors = []
    for task in tasks:
        try:
            task()
        except Exception as error:
            errors.append(error)
    if errors:
        raise errors[0]
