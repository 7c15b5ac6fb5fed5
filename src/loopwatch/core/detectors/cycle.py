from loopwatch.core.periods import cycle_period

__all__ = ["cycle_period"]
