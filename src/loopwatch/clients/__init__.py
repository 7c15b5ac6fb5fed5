"""A package per assistant. Each has `hook` (payloads and answers), `registration` and `log` modules."""

from typing import Any

DEFAULT_CLIENT = "claude-code"
PACKAGES = {
    "claude-code": "claude_code",
    "codex": "codex",
    "gemini": "gemini",
    "copilot": "copilot",
}


def load(client: str, module: str) -> Any:
    """Import one module of one client, so that a hook pays for no other."""
    return __import__(f"loopwatch.clients.{PACKAGES[client]}.{module}", fromlist=[module])


def sender(registered_for: str, payload: dict[str, Any]) -> str:
    """The client that sent a payload. Copilot also runs Claude Code's hooks, and stamps each payload."""
    stamped = "timestamp" in payload and "prompt_id" not in payload and "tool_use_id" not in payload
    return "copilot" if registered_for == "claude-code" and stamped else registered_for
