"""Tells a contract's stop from a loop guard's. A log keeps only the message of either."""

from loopwatch.core.safe_text import excerpt
from loopwatch.forensics.reports import Stop, StopKind

_CONTRACT_PREFIX = "loopwatch: "  # A stop for a loop begins "Stopped by loopwatch".
_KIND_BY_WORD: dict[str, StopKind] = {"unverified": "unverified", "switch": "disabled", "budget": "budget"}


def contract_stop(message: str) -> Stop | None:
    if not message.startswith(_CONTRACT_PREFIX):
        return None
    reason = excerpt(message.removeprefix(_CONTRACT_PREFIX), 200)
    # A later word may be part of a command or a name that the message quotes.
    first_word = min((word for word in _KIND_BY_WORD if word in reason), key=reason.index, default="")
    return Stop(kind=_KIND_BY_WORD.get(first_word, "contract"), reason=reason)
