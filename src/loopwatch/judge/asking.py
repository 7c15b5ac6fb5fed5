"""Chooses who answers, from the settings, and turns a response into a verdict with its cost."""

from collections.abc import Mapping
from typing import Any

from loopwatch.clients.registering.commands import find_program
from loopwatch.core.safe_text import excerpt, identifier
from loopwatch.judge.assistants import ASSISTANTS
from loopwatch.judge.backend import Backend
from loopwatch.judge.server import Server
from loopwatch.judge.verdict import JudgeError, Verdict, parse
from loopwatch.storage.folders import Folders
from loopwatch.storage.prices import Prices, Tokens

TYPICAL_QUESTION_TOKENS = 1300
_TYPICAL_ANSWER_TOKENS = 80


def assistants_on_path() -> list[str]:
    return [name for name, assistant in ASSISTANTS.items() if find_program(assistant.program)]


def _assistant_name(chosen: str, session_client: str) -> str:
    """Unless one is chosen, a session's own assistant is preferred: its provider has seen those calls already."""
    found = assistants_on_path()
    if chosen:
        if chosen not in ASSISTANTS:
            raise JudgeError(f"`judge.client` is {excerpt(chosen, 40)}, and should be one of: {', '.join(ASSISTANTS)}")
        if chosen not in found:
            raise JudgeError(f"`judge.client` is {chosen}, but `{ASSISTANTS[chosen].program}` is not on PATH")
        return chosen
    if not found:
        programs = ", ".join(assistant.program for assistant in ASSISTANTS.values())
        raise JudgeError(f"there is no `judge.url`, and no assistant that can answer is on PATH ({programs})")
    return session_client if session_client in found else found[0]


class Judge:
    """Raises JudgeError if the settings name nobody who can be asked."""

    def __init__(
        self, settings: Mapping[str, Any], folders: Folders, environ: Mapping[str, str], session_client: str = ""
    ) -> None:
        model = settings["judge.model"].strip()
        self.backend: Backend
        if settings["judge.url"]:
            self.backend = Server(settings["judge.url"], model, settings["judge.key_env"].strip(), environ)
        else:
            name = _assistant_name(settings["judge.client"].strip().lower(), session_client)
            self.backend = ASSISTANTS[name](model, folders.state, environ)
        self._seconds = settings["judge.timeout_seconds"]
        self._prices = Prices(folders.config)

    def ask(self, question: str) -> Verdict:
        response = self.backend.ask(question, self._seconds)
        verdict = parse(response.text)
        cost = response.cost_usd
        if cost is None and response.tokens:
            cost = self._prices.dollars(response.model, response.tokens)
        tokens = sum(response.tokens) if response.tokens else None
        return verdict._replace(model=identifier(response.model, 100), tokens=tokens, cost_usd=cost)

    def estimate(self, question_tokens: int = TYPICAL_QUESTION_TOKENS) -> float | None:
        """Roughly what one question costs at list prices, or None if the model's price is unknown."""
        return self._prices.dollars(self.backend.priced_as, Tokens(question_tokens, output=_TYPICAL_ANSWER_TOKENS))


def judges_for(settings: Mapping[str, Any], folders: Folders, environ: Mapping[str, str]) -> list[Judge]:
    """Everyone whom these settings may ask. The first is for the sessions of assistants that cannot judge."""
    judges = [Judge(settings, folders, environ, client) for client in ("", *assistants_on_path())]
    return list({judge.backend.destination: judge for judge in judges}.values())


def rough_dollars(dollars: float) -> str:
    return "under $0.01" if dollars < 0.01 else f"about ${dollars:,.2f}"
