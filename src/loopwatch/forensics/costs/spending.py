"""What a session's calls cost, and how much of that went on loops."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable

from loopwatch.forensics.reports import Cost

# A longer silence is a person away from a permission prompt, or a machine asleep.
LONGEST_STEP_SECONDS = 15 * 60


class Spending:
    """One agent's steps. A step is a call with the response that asked for it, or the words that end a turn."""

    def __init__(self) -> None:
        self.model = ""  # That of the latest response.
        self._models: list[str] = []
        self._places = array("d")  # A call's number. Words after call N are at N + 0.5.
        self._seconds = array("d")
        self._tokens = array("d")
        self._open_seconds, self._open_tokens = 0.0, 0
        self._latest: float | None = None

    def __len__(self) -> int:
        """Also the index of the step under way."""
        return len(self._places)

    def spend(self, at: float | None, tokens: int = 0) -> None:
        self._open_tokens += tokens
        if at is not None and (self._latest is None or at > self._latest):
            self._open_seconds += 0 if self._latest is None else at - self._latest
            self._latest = at

    def end_call(self, number: float) -> None:
        self._places.append(number)
        self._seconds.append(min(self._open_seconds, LONGEST_STEP_SECONDS))
        self._tokens.append(self._open_tokens)
        self._models.append(self.model)
        self._open_seconds, self._open_tokens = 0.0, 0

    def end_turn(self, calls: int, next_at: float | None) -> None:
        """The wait for the next prompt costs nothing."""
        self.end_call(calls + 0.5)
        self._latest = next_at

    def steps_between(self, first_call: int, last_call: int) -> range:
        return range(bisect_left(self._places, first_call), bisect_right(self._places, last_call))

    def steps_by_model(self) -> dict[str, list[int]]:
        steps: dict[str, list[int]] = {}
        for step, model in enumerate(self._models):
            steps.setdefault(model, []).append(step)
        return steps

    def cost(self, steps: Iterable[int]) -> Cost:
        steps = list(steps)
        return Cost(
            calls=sum(self._places[step].is_integer() for step in steps),
            seconds=round(sum(self._seconds[step] for step in steps), 3),
            tokens=int(sum(self._tokens[step] for step in steps)),
        )
