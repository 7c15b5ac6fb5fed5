"""Puts the engine behind the calls that an agent loop makes."""

import json
import logging
import threading
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from loopwatch.core import wording
from loopwatch.core.alerts import Alert
from loopwatch.core.detectors.repeating_text import RepeatingText
from loopwatch.core.engine import Engine
from loopwatch.core.events import Call, Text
from loopwatch.core.observation import observe
from loopwatch.core.settings import LOG, WARN, complete
from loopwatch.guard.compression import Budget, compress, json_length
from loopwatch.guard.config import LoopGuardConfig
from loopwatch.guard.limits import Limits

Arguments = str | Mapping[str, Any] | None
Bus = Callable[[dict[str, Any]], object]
Message = TypeVar("Message")

_BLOCK = "block"
_MOST_REFUSALS = 100
_TEXT_STRIDE = 1024  # The detector searches a tail, so a long text is shown to it a part at a time.


@dataclass(slots=True)
class LoopVerdict:
    """When `blocked` or `warned`, `reason` is a note for the model, in `<loop-guard>` tags."""

    blocked: bool = False
    reason: str = ""
    warned: bool = False


class _Detection(NamedTuple):
    reason_type: str
    action: str
    summary: str
    note: str


class LoopGuard:
    """Guards one conversation. Safe to share between threads."""

    _text_reported: bool
    _refusals: deque[str]

    def __init__(self, config: LoopGuardConfig | None = None, *, bus: Bus | None = None) -> None:
        if bus is not None and not callable(bus):
            raise TypeError(f"bus must be a callable that takes one dict, not {type(bus).__name__}")
        self._config = config or LoopGuardConfig()
        self._bus = bus
        self._lock = threading.Lock()
        self.reset()

    def check_call(self, tool_name: str, arguments: Arguments) -> LoopVerdict:
        """Ask before a tool runs. If the verdict is `blocked`, give the model its `reason` as the call's result."""
        if not self._config.enabled:
            return LoopVerdict()
        pending = observe(Call(tool_name, _parsed(arguments)))
        with self._lock:
            self._end_response()
            if exceeded := self._limits.check(pending):
                reason_type, finding = exceeded
                if self._config.warn_before_block and self._limits.first_warning(finding):
                    action, nudge = WARN, wording.warning(finding, "", again=False)
                else:
                    action, nudge = _BLOCK, wording.denial(finding.summary, finding.advice, "")
                found: _Detection | None = _Detection(reason_type, action, finding.summary, nudge.note)
            else:
                found = _detection(self._watch.check(pending.call))
            if found and found.action == _BLOCK:
                self._refusals.append(found.note)
        return self._report(found, tool_name)

    def record_result(
        self, tool_name: str, arguments: Arguments, result: object, *, error: bool = False
    ) -> LoopVerdict:
        """Say what a call returned. If the verdict has a `reason`, add it to the result that the model sees."""
        if not self._config.enabled:
            return LoopVerdict()
        output = result if isinstance(result, str) else json.dumps(result, indent=0, default=_plain)
        seen = observe(Call(tool_name, _parsed(arguments), output, error or isinstance(result, BaseException)))
        with self._lock:
            # A loop that records whatever it tells the model must not pass our refusal off as a changed result.
            if "<loop-guard>" in output and any(note in output for note in self._refusals):
                return LoopVerdict()
            self._limits.record(seen)
            found = None if tool_name in self._config.polling_tools else _detection(self._watch.take(seen))
        return self._report(found, tool_name)

    def check_response(self, content: str | None) -> LoopVerdict:
        """Check the model's text, whole or the next piece of a stream. A response lasts until the next tool call."""
        if not (self._config.enabled and content and self._settings["repeating_text.enabled"]):
            return LoopVerdict()
        with self._lock:
            parts = (content[start : start + _TEXT_STRIDE] for start in range(0, len(content), _TEXT_STRIDE))
            findings = [finding for part in parts if (finding := self._text.on_text(Text(part), 0))]
            reported, self._text_reported = self._text_reported, bool(findings)
        if not findings:
            return LoopVerdict()
        note = wording.warning(findings[-1], "", again=False).note
        if reported:
            return LoopVerdict(blocked=True, reason=note)
        return self._report(_Detection(RepeatingText.name, _BLOCK, findings[-1].summary, note), None)

    def end_response(self) -> None:
        """The next text starts a new response. Call it after cutting one off."""
        with self._lock:
            self._end_response()

    def compress_context(
        self,
        messages: Iterable[Message],
        *,
        max_size: int | None = None,
        size_of: Callable[[Any], int] = json_length,
        keep_thinking: bool = False,
    ) -> list[Message]:
        """A new list, within `max_context_messages` and `max_size`. Raises ContextOverflowError if none can be.

        `size_of` measures one message, by default in characters of JSON. Pass a tokeniser to count tokens.
        `keep_thinking` leaves Claude's thinking blocks after a changed message, for models that accept them there.
        """
        if not self._config.enabled:
            return list(messages)
        budget = Budget(self._config.max_context_messages, max_size, size_of)
        compressed, stage = compress(messages, budget, keep_thinking=keep_thinking)
        if stage:
            summary = f"the context was compressed to {len(compressed)} messages"
            self._publish("context_overflow", "compress", summary, tool=None, stage=stage)
        return compressed

    def reset(self) -> None:
        """Forget everything, as when the user gives a new prompt."""
        limit = self._config.max_identical_calls
        identical = {"identical_calls.consecutive_limit": limit, "identical_calls.limit": limit + 1}
        with self._lock:
            self._settings = complete({**identical, **self._config.settings})
            self._watch = Engine(settings=self._settings)
            self._limits = Limits(self._config)
            self._text = RepeatingText(self._settings, {})
            self._text_reported = False
            self._refusals = deque(maxlen=_MOST_REFUSALS)

    def _end_response(self) -> None:
        self._text.on_turn(None)
        self._text_reported = False

    def _report(self, found: _Detection | None, tool: str | None) -> LoopVerdict:
        if found is None:
            return LoopVerdict()
        self._publish(found.reason_type, found.action, found.summary, tool=tool)
        if found.action == LOG:
            return LoopVerdict()
        return LoopVerdict(blocked=found.action == _BLOCK, reason=found.note, warned=found.action == WARN)

    def _publish(self, reason_type: str, action: str, summary: str, **details: str | None) -> None:
        """Called without the lock, so that the bus may use the guard."""
        if self._bus is None:
            return
        detected = {"event": "pattern_detected", "reason_type": reason_type, "summary": summary, **details}
        for event in (detected, detected | {"event": "action_taken", "action": action}):
            try:
                self._bus(event)
            except Exception:
                logging.getLogger("loopwatch").exception("The bus failed. The verdict stands.")


def _detection(alert: Alert | None) -> _Detection | None:
    if alert is None:
        return None
    return _Detection(
        alert.detector, alert.action if alert.action in (LOG, WARN) else _BLOCK, alert.summary, alert.note
    )


def _parsed(arguments: Arguments) -> dict[str, Any]:
    """The same dict for the same arguments, however they came. Text that is not JSON is itself the argument."""
    text = arguments if isinstance(arguments, str) else json.dumps(arguments or {}, default=_plain)
    try:
        value = json.loads(text.strip() or "{}")
    except (ValueError, RecursionError):
        value = text
    return value if isinstance(value, dict) else {"input": value}


def _plain(value: object) -> object:
    return dict(value) if isinstance(value, Mapping) else repr(value)
