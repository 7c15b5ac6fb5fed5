"""A second opinion on what is secret: the providers' key formats that detect-secrets maintains.

Only its patterns are used. Its checks of whether a key is live would send the key to its provider.
"""

import re
from functools import cache

from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

from loopwatch.core.secrets import Span, is_reference

_SHORTEST_SECRET = 4  # A shorter group names the kind of key, as `ghp` does.
_SHORTEST_TEXT = 12


def find(text: str) -> list[Span]:
    if len(text) < _SHORTEST_TEXT:
        return []
    spans = (_secret_in(match) for pattern in _patterns() for match in pattern.finditer(text))
    return [(start, end) for start, end in spans if not is_reference(text[start:end])]


@cache
def _patterns() -> list[re.Pattern[str]]:
    plugins: dict[str, type] = get_mapping_from_secret_type_to_class()
    listed = (getattr(plugin, "denylist", ()) for plugin in plugins.values())
    return [pattern for patterns in listed if isinstance(patterns, list | tuple) for pattern in patterns]


def _secret_in(match: re.Match[str]) -> Span:
    """A pattern's only group is the secret. Without one, it is the whole match, less the quotes around it."""
    if match.re.groups == 1 and len(match[1] or "") >= _SHORTEST_SECRET:
        return match.span(1)
    secret = match[0].strip("\"' \t\r\n").lstrip("=:")
    start = match.start() + match[0].index(secret)
    return start, start + len(secret)
