"""Moved to `scanning.filters`."""

from loopwatch.forensics.scanning.filters import parse_since

__all__ = ["parse_since"]
