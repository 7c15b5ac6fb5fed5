"""Makes other people's text fit to store and to show. Patterns compile on first use: most hooks need none."""

import re

MASK = "[masked]"

_ESCAPE_SEQUENCE = r"\x1b(?:\[[0-?]{0,40}[ -/]{0,4}[@-~]|\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\))"
_SECRET_NAME = (
    r"(?:secret|token|passw(?:or)?d|passphrase|"
    r"(?:_|\b)pass(?=[=_])|_pwd|_pat\b|(?:api|access|private|_)[_-]?key|credentials?)"
)
_VALUE = r"""(?:\\?"[^"\n]{1,400}"|'[^'\n]{1,400}'|["']?[^\s"'&;,]+)"""
_KEY_CLUES = "sk- k_live_ k_test_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xox npm_ hf_ pypi- aiza ya29."
_NAME_CLUES = ("secret", "token", "pass", "pwd", "_pat", "key", "credential")
# A pattern runs only on text that holds one of its clues. Group 1 is kept, and the rest of the match is the secret.
_SECRETS = (
    (("private key",), r"()-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]{0,30}KEY-----|\Z)"),
    (
        tuple(_KEY_CLUES.split()),
        r"()\b(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|npm_|hf_|pypi-|AIza|ya29\.)[\w-]{16,}",
    ),
    (("akia", "asia"), r"()\b(?:AKIA|ASIA)[0-9A-Z]{16}\b"),
    (("eyj",), r"()\beyJ[\w-]{8,2000}\.[\w-]{8,4000}\.[\w-]*"),
    (("://",), r"(://[^\s/:@]{0,100}:)[^\s/]{1,400}(?=@)"),
    (
        ("authorization", "bearer"),
        r"(?i)(\b(?:authorization[\"']?: ?[\"']?(?:bearer |basic |token )?|bearer (?=\S{12})))[^\s\"']+",
    ),
    (("cookie:",), r"(?i)(\b(?:set-)?cookie: )[^\n\"']+"),
    (
        _NAME_CLUES,
        rf"(?i)({_SECRET_NAME}(?:_(?-i:[A-Z\d_]{{1,30}}))?\\?[\"']?[ \t]{{0,3}}[=:](?![=:])[ \t]{{0,3}}){_VALUE}",
    ),
    (_NAME_CLUES, rf"(?i)(--[\w-]{{0,30}}?{_SECRET_NAME} )(?!-){_VALUE}"),
    (("password", "access_key"), r"(?i)(password (?=')|access_key (?=\S{16}))(?:'[^'\n]{1,400}'|\S+)"),
    (("://",), r"(://)[\w-]{16,200}(?=@)"),
    (("key=", "sig=", "signature=", "auth="), r"(?i)([?&](?:key|sig|[\w-]{0,20}signature|auth)=)[^\s&\"']+"),
    (("hooks.slack", "/webhooks/"), r"(hooks\.slack\.com/|/api/webhooks/)[^\s\"']+"),
    (("gh secret", "redis-cli"), rf"(\b(?:gh secret|redis-cli)\b[^\n|;]{{0,200}}? (?:--body|-b|-a) ){_VALUE}"),
    (("curl",), r"(\bcurl\b[^\n|;]{0,300}? (?:-u|--user) ?[\"']?[^\s:]{1,100}:)[^\s\"']+"),
    (
        ("mysql", "mongo", "sshpass", "docker login"),
        rf"(\b(?:(?:mysql|mongo)\w{{0,8}}|sshpass|docker login)\b[^\n|;]{{0,200}}? -p ?){_VALUE}",
    ),
)


def mask_secrets(text: str) -> str:
    lowered = text.lower()
    for clues, pattern in _SECRETS:
        for clue in clues:
            if clue in lowered:
                text = re.sub(pattern, rf"\1{MASK}", text)
                break
    return text


def strip_escapes(text: str) -> str:
    return re.sub(_ESCAPE_SEQUENCE, "", text) if "\x1b" in text else text


def printable(text: str) -> str:
    """Drop escape sequences, and turn what else a terminal would obey into spaces. Line feeds stay."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() or char == "\n" else " " for char in strip_escapes(text))


def excerpt(text: str, limit: int = 120) -> str:
    """One short, printable line with secrets masked, which cannot open or close a note's tag."""
    # Mask before cutting, since half a secret no longer looks like one.
    line = " ".join(mask_secrets(printable(text[: limit + 1000])).split())
    if "<" in line:
        line = re.sub(r"(?i)<(?=\s*/?\s*(?:loop-guard|system-reminder))", "&lt;", line)
    return line if len(line) <= limit else line[: limit - 1] + "…"
