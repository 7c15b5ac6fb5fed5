"""Finds what may be a secret. Each module has one way to tell, and a `find(text)` that gives spans of the text.

`safe_text` imports a module only for text that holds one of its clues, because most hooks need none of them.
"""

Span = tuple[int, int]


def is_reference(value: str) -> bool:
    """Whether a value only stands for a secret, as `$TOKEN`, `{{ token }}`, `<your key>` and `[masked]` do."""
    if value.startswith("$"):
        name = value[1:]
        return name.startswith(("{", "(", "env:")) or (name.isidentifier() and (name.isupper() or name.islower()))
    enclosed = value[:1] + value[-1:] in ("{}", "%%")
    return enclosed or value.startswith(("{{", "<", "[masked")) or not value.strip("*.…")
