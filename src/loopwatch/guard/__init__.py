"""The detectors in process, for people who write their own agent loop."""

from loopwatch.guard.compression import ContextOverflowError
from loopwatch.guard.config import LoopGuardConfig
from loopwatch.guard.guard import LoopGuard
from loopwatch.guard.verdict import LoopStoppedError, LoopVerdict

__all__ = ["ContextOverflowError", "LoopGuard", "LoopGuardConfig", "LoopStoppedError", "LoopVerdict"]
