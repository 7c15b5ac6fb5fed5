"""What the guard answers."""

from dataclasses import dataclass


@dataclass(init=False, repr=False)
class LoopVerdict:
    """When `blocked` or `warned`, `reason` is a note for the model, and `summary` is one line for the person.

    `should_stop` says that blocking has not helped, and the run should end.
    """

    blocked: bool = False
    reason: str = ""
    warned: bool = False
    # These two have no annotation, which keeps them out of the fields: programs unpack `astuple(verdict)` into three.
    should_stop = False
    summary = ""

    def __init__(
        self,
        blocked: bool = False,
        reason: str = "",
        warned: bool = False,
        *,
        should_stop: bool = False,
        summary: str = "",
    ) -> None:
        self.blocked, self.reason, self.warned = blocked, reason, warned
        self.should_stop, self.summary = should_stop, summary

    def __repr__(self) -> str:
        stop = ", should_stop=True" if self.should_stop else ""
        return f"LoopVerdict(blocked={self.blocked!r}, reason={self.reason!r}, warned={self.warned!r}{stop})"


class LoopStoppedError(RuntimeError):
    """An adapter ended a run, because the agent went on with a loop after its calls were refused."""
