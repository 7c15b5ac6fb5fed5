"""One file a rule. When several see the same loop, the first in this list words the alert."""

from loopwatch.core.detectors.announcing import Announcing
from loopwatch.core.detectors.base import Detector
from loopwatch.core.detectors.cycle import Cycle
from loopwatch.core.detectors.edit_revert import EditRevert
from loopwatch.core.detectors.error_streak import ErrorStreak
from loopwatch.core.detectors.failed_edit import FailedEdit
from loopwatch.core.detectors.failing_command import FailingCommand
from loopwatch.core.detectors.futile_patching import FutilePatching
from loopwatch.core.detectors.identical_calls import IdenticalCalls
from loopwatch.core.detectors.no_op import NoOp
from loopwatch.core.detectors.no_progress import NoProgress
from loopwatch.core.detectors.polling import Polling
from loopwatch.core.detectors.repeated_turns import RepeatedTurns
from loopwatch.core.detectors.repeating_text import RepeatingText
from loopwatch.core.detectors.rereading import Rereading
from loopwatch.core.detectors.rework import Rework
from loopwatch.core.detectors.same_failure import SameFailure
from loopwatch.core.detectors.similar_calls import SimilarCalls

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
