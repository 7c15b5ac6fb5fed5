"""The agent says the same thing again and again, and makes no call: it announces an action, or is bounced back."""

import re
from typing import ClassVar

from loopwatch.core.detectors.base import Detector, Finding, Setting
from loopwatch.core.events import Text
from loopwatch.core.hashing import digest, word_hashes
from loopwatch.core.observation import Observation
from loopwatch.core.safe_text import excerpt
from loopwatch.core.state import Step

_ADVICE = "Saying it again does nothing. Make the tool call now, or tell the user plainly what blocks you."
_INTENTS = ("let me ", "i will ", "i'll ", "i am going to ", "i'm going to ")
_LONGEST_MESSAGE = 300
_FEWEST_WORDS = 3
_ALIKE = 0.6


def _alike(words: set[int], others: list[int]) -> bool:
    return 2 * len(words.intersection(others)) >= _ALIKE * (len(words) + len(others))


class Announcing(Detector):
    name = "announcing"
    options: ClassVar = {
        "limit": Setting(4, "Messages running that say nearly the same, with no call between them."),
        "sentence_limit": Setting(8, "Times that one message or thought announces the same action."),
    }

    def on_text(self, text: Text, calls: int) -> Finding | None:
        count, said = self._announcements(text.text)
        if count < self.option["sentence_limit"]:
            if text.channel != "text":
                return None
            count, said = self._messages(text), text.text
            if count < self.option["limit"]:
                return None
        summary = f'the agent said much the same {count} times without acting: "{excerpt(said, 60)}"'
        return Finding("", count, [calls], summary, _ADVICE)

    def _announcements(self, text: str) -> tuple[int, str]:
        """The sentence of intent that comes most often in one block, and how often."""
        lowered = text[-8192:].lower()
        if sum(map(lowered.count, _INTENTS)) < self.option["sentence_limit"]:
            return 0, ""
        sentences = re.findall(rf"(?:{'|'.join(_INTENTS)})(\w[^\n]{{8,200}}?)(?:[.!:](?:\s|$)|\n)", lowered)
        commonest = max(sentences, key=sentences.count, default="")
        return sentences.count(commonest), commonest

    def _messages(self, text: Text) -> int:
        """How many messages running are like the first of them. A new number in one is news."""
        words = word_hashes(text.text[:_LONGEST_MESSAGE].lower())
        numbers = digest("".join(re.findall(r"\d", text.text[:_LONGEST_MESSAGE])))
        state = self.state
        paused = text.at and state.get("at") and text.at - state["at"] >= self.settings["repeated_turns.pause_seconds"]
        repeats = state and not paused and state["numbers"] == numbers and _alike(words, state["words"])
        # After a new prompt, a reply that is merely alike may answer another question.
        if not repeats or len(words) < _FEWEST_WORDS or (state["prompted"] and words != set(state["words"])):
            state.update(words=list(words), numbers=numbers, count=0)
        state.update(count=state["count"] + 1, prompted=False, at=text.at)
        return int(state["count"])

    def on_call(self, seen: Observation, steps: list[Step]) -> None:
        self.state.clear()

    def on_turn(self, at: float | None) -> None:
        if self.state:
            self.state["prompted"] = True

    def on_notification(self) -> None:
        self.state.clear()  # "Still waiting" is a fair reply to each of several tasks that finish.
