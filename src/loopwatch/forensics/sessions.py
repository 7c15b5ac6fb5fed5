"""Moved to `reading.sessions`."""

from loopwatch.forensics.reading.sessions import SessionLog, TraceRun, open_log

Session = SessionLog
Run = TraceRun

__all__ = ["Run", "Session", "open_log"]
