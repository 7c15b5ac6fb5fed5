"""The detectors, a file for each family. When several see the same loop, the first in this list words the alert."""

from loopwatch.core.detectors.base import Detector
from loopwatch.core.detectors.churn import EditRevert, FutilePatching, Rework
from loopwatch.core.detectors.failure import ErrorStreak, FailedEdit, FailingCommand, SameFailure
from loopwatch.core.detectors.stall import Cycle, IdenticalCalls, NoProgress, RepeatedTurns, Rereading, SimilarCalls
from loopwatch.core.detectors.text import Announcing, RepeatingText
from loopwatch.core.detectors.waiting import NoOp, Polling

DETECTORS: tuple[type[Detector], ...] = (
    FailingCommand,
    FailedEdit,
    SameFailure,
    FutilePatching,
    EditRevert,
    Rework,
    NoOp,
    Polling,
    IdenticalCalls,
    Cycle,
    Rereading,
    SimilarCalls,
    ErrorStreak,
    NoProgress,
    RepeatedTurns,
    RepeatingText,
    Announcing,
)
