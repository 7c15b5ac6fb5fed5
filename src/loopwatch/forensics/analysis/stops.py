"""Tells a contract's stop from a loop guard's. A log keeps only the message of either, and most logs not even that."""

from loopwatch.core.safe_text import excerpt
from loopwatch.core.settings import STOP
from loopwatch.forensics.reports import SessionReport, Stop, StopKind
from loopwatch.storage import history

_CONTRACT_PREFIX = "loopwatch: "  # A stop for a loop begins "Stopped by loopwatch".
_KIND_BY_WORD: dict[str, StopKind] = {"unverified": "unverified", "switch": "disabled", "budget": "budget"}


def contract_stop(message: str) -> Stop | None:
    return _stop(message.removeprefix(_CONTRACT_PREFIX)) if message.startswith(_CONTRACT_PREFIX) else None


def add_recorded_stops(sessions: list[SessionReport], state_folder: str) -> None:
    """Give the sessions whose logs show no stop those that the hooks recorded."""
    without_stops = {session.id: session for session in sessions if not session.stops}
    for alert in history.alerts(state_folder):
        is_stop = (alert["detector"], alert["action"]) == (history.CONTRACT, STOP)
        if is_stop and (session := without_stops.get(alert["session"])):
            session.stops.append(_stop(alert["summary"]))


def _stop(message: str) -> Stop:
    reason = excerpt(message, 200)
    # A later word may be part of a command or a name that the message quotes.
    first_word = min((word for word in _KIND_BY_WORD if word in reason), key=reason.index, default="")
    return Stop(kind=_KIND_BY_WORD.get(first_word, "contract"), reason=reason)
