"""The table of clients. A client is a package here and a line in `CLIENTS`, and imports no other client.

A package has a module for each part that its line names. The module defines one value, whose type mypy checks:

    hook           ADAPTER = protocol.HookAdapter(...)        payloads and answers
    log            class Reader(records.LogReader)            session logs, for forensics
    registration   REGISTRATION = Registration(...)           where `install` puts the hooks
    usage          USAGE = usage.UsageReader(...)             live token counts, for contracts

A part is imported when it is asked for, so a hook process pays for no other client.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

    from loopwatch.clients.protocol import HookAdapter
    from loopwatch.clients.records import LogReader
    from loopwatch.clients.registering.registration import Registration
    from loopwatch.clients.usage import UsageReader

HOOK, LOG, REGISTRATION, USAGE = "hook", "log", "registration", "usage"


class Client:
    def __init__(self, package: str, *parts: str) -> None:
        self.package = package
        self.parts = parts

    def hook_adapter(self) -> "HookAdapter":
        adapter: HookAdapter = self._module(HOOK).ADAPTER
        return adapter

    def log_reader(self) -> "type[LogReader]":
        reader: type[LogReader] = self._module(LOG).Reader
        return reader

    def registration(self) -> "Registration":
        registration: Registration = self._module(REGISTRATION).REGISTRATION
        return registration

    def usage_reader(self) -> "UsageReader":
        reader: UsageReader = self._module(USAGE).USAGE
        return reader

    def _module(self, part: str) -> "ModuleType":
        # Not `importlib`, which a hook would have to import first.
        return __import__(f"loopwatch.clients.{self.package}.{part}", fromlist=[part])


DEFAULT_CLIENT = "claude-code"
CLIENTS = {
    "claude-code": Client("claude_code", HOOK, LOG, REGISTRATION, USAGE),
    "codex": Client("codex", HOOK, LOG, REGISTRATION, USAGE),
    "gemini": Client("gemini", HOOK, LOG, REGISTRATION, USAGE),
    "copilot": Client("copilot", HOOK, LOG, REGISTRATION, USAGE),
    "opencode": Client("opencode", HOOK, LOG, REGISTRATION, USAGE),
    "qwen": Client("qwen", HOOK, LOG, REGISTRATION, USAGE),
    "pi": Client("pi", HOOK, LOG, REGISTRATION, USAGE),
    "cursor": Client("cursor", HOOK, REGISTRATION),
    "vscode": Client("vscode", HOOK),
    "pi-go": Client("pi_go", LOG),
    "atif": Client("atif", LOG),
    "mini-swe-agent": Client("mini_swe_agent", LOG),
}
_RUN_BY_OTHERS = ("claude-code", "copilot", "cursor")  # Other programs read these clients' hook settings too.


def having(part: str) -> dict[str, Client]:
    """The clients that have this part, by name."""
    return {name: client for name, client in CLIENTS.items() if part in client.parts}


def sender(registered_for: str, payload: "dict[str, Any]") -> str:
    """The client that sent a payload. Raises UnknownHostError for a program that is none of ours."""
    is_claude_code = "prompt_id" in payload and "session_id" in payload and "hook_event_name" in payload
    if registered_for not in _RUN_BY_OTHERS or (is_claude_code and registered_for == "claude-code"):
        return registered_for
    from loopwatch.clients import senders

    return senders.of_shared_hook(registered_for, payload)


def session_owner(client: str) -> str:
    """The name under which a client's sessions are stored.

    A prompt from VS Code can look just like one from Copilot, and must still start a turn in the right session.
    """
    return "copilot" if client == "vscode" else client
