"""Moved to `reading.traces`."""

from loopwatch.forensics.reading.traces import events_of, is_run

__all__ = ["events_of", "is_run"]
