from loopwatch.core.detectors.text import RepeatingText

__all__ = ["RepeatingText"]
