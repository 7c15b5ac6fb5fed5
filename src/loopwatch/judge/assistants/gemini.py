"""Gemini CLI as the judge. Most of its switches are settings, so our folder is a workspace that has them."""

import json
import uuid
from pathlib import Path

from loopwatch.judge.assistants.base import SYSTEM_PROMPT, Assistant, last_line
from loopwatch.judge.backend import Response
from loopwatch.storage.prices import Tokens

_SMALL_MODEL = "gemini-3.5-flash-lite"  # What the alias `flash-lite` stands for.
_SETTINGS = {
    "context": {"includeDirectoryTree": False, "memoryBoundaryMarkers": []},
    "experimental": {"enableAgents": False},
    "general": {"maxAttempts": 2},
    "hooksConfig": {"enabled": False},
    "ide": {"enabled": False},
    "model": {"maxSessionTurns": 1},
    "modelConfigs": {
        "customOverrides": [
            {
                "match": {"model": _SMALL_MODEL},
                "modelConfig": {"generateContentConfig": {"thinkingConfig": {"thinkingLevel": "LOW"}}},
            }
        ]
    },
    "skills": {"enabled": False},
    "tools": {"core": [], "sandbox": False},
}


class Gemini(Assistant):
    title = "Gemini CLI"
    program = "gemini"
    small_model = "flash-lite"
    small_model_priced_as = _SMALL_MODEL

    def converse(self, question: str, deadline: float) -> Response:
        self.write(".gemini/settings.json", json.dumps(_SETTINGS))
        variables = {
            "GEMINI_SYSTEM_MD": str(self.write("system.md", SYSTEM_PROMPT)),
            "GEMINI_CLI_TRUST_WORKSPACE": "true",  # It would ignore those settings otherwise.
            "GEMINI_SANDBOX": "false",
        }
        session = str(uuid.uuid4())
        arguments = ["--output-format=json", f"--model={self.model}", f"--session-id={session}"]
        arguments += ["--approval-mode=default", "--extensions=none", "--allowed-mcp-server-names=none"]
        try:
            stdout, stderr = self.run(arguments, question, deadline, variables)
        finally:
            self._forget(session)
        try:
            result = json.loads(stdout or stderr[stderr.rfind("\n{") + 1 :])
            if "error" in result:
                raise self.failure(result["error"]["message"])
            model, stats = next(iter(result["stats"]["models"].items()))
            used = {kind: int(count) for kind, count in stats["tokens"].items()}
            tokens = Tokens(used["input"], used["cached"], output=used["candidates"] + used["thoughts"])
            return Response(str(result["response"]), model, tokens)
        except (ValueError, LookupError, TypeError, AttributeError, StopIteration):
            raise self.failure(last_line(stderr) or last_line(stdout)) from None

    def _forget(self, session: str) -> None:
        """It saves every session, and has no switch against that."""
        home = Path(self.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini")
        for log in home.glob(f"tmp/*/chats/session-*-{session[:8]}.json*"):
            with log.open("rb") as file:
                is_ours = session.encode() in file.read(1000)
            if is_ours:
                log.unlink()
