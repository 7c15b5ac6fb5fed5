"""Codex as the judge. It has no one switch for its tools: some come from features, and others from the model."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from loopwatch.judge.assistants.base import SYSTEM_PROMPT, Assistant, last_line
from loopwatch.judge.backend import Response
from loopwatch.storage.prices import Tokens

_FEATURES_OFF = """
    apps browser_use computer_use goals hooks image_generation memories multi_agent plugins shell_snapshot shell_tool
    sleep_tool tool_suggest unified_exec view_image
"""
_SETTINGS = (
    *(f"features.{feature}=false" for feature in _FEATURES_OFF.split()),
    "agents.enabled=false",
    "approval_policy=never",
    "include_environment_context=false",
    "include_permissions_instructions=false",
    "model_reasoning_effort=low",
    "notify=[]",
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
    "tools.experimental_request_user_input.enabled=false",
    "tools.update_plan.enabled=false",
    "web_search=disabled",
)
# Laid over the model's entry in Codex's catalogue.
_NO_TOOLS: dict[str, object] = {
    "apply_patch_tool_type": None,
    "default_service_tier": None,  # The faster tier costs more.
    "experimental_supported_tools": [],
    "multi_agent_version": None,
    "supports_search_tool": False,
    "tool_mode": None,
}


def _options(*settings: str) -> list[str]:
    return [f"--config={setting}" for setting in (*_SETTINGS, *settings)]


def _toml(text: object) -> str:
    return json.dumps(str(text), ensure_ascii=False)


def _servers_off(servers: Any) -> str:
    switches = ",".join(f"{_toml(server['name'])}={{enabled=false}}" for server in servers)
    return f"mcp_servers={{{switches}}}"


class Codex(Assistant):
    title = "Codex"
    program = "codex"
    small_model = small_model_priced_as = "gpt-6-luna"

    def converse(self, question: str, deadline: float) -> Response:
        catalogue = self._listing(["debug", "models"], deadline, self._catalogue_without_tools)
        options = _options(
            self._listing(["mcp", "list", "--json"], deadline, _servers_off),
            f"model_catalog_json={_toml(self.write('models.json', catalogue))}",
            f"model_instructions_file={_toml(self.write('system.md', SYSTEM_PROMPT))}",
        )
        arguments = ["exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox=read-only"]
        return self._read(*self.run([*arguments, f"--model={self.model}", *options, "-"], question, deadline))

    def _listing(self, arguments: list[str], deadline: float, read: Callable[[Any], str]) -> str:
        stdout, stderr = self.run([*_options(), *arguments], "", deadline)
        try:
            return read(json.loads(stdout))
        except (ValueError, LookupError, TypeError):
            raise self.failure(last_line(stderr) or last_line(stdout)) from None

    def _catalogue_without_tools(self, catalogue: Any) -> str:
        """A model that Codex does not list, as another provider's, borrows an entry."""
        models = catalogue["models"]
        entry = next((model for model in models if model["slug"] == self.model), models[0])
        return json.dumps({"models": [entry | _NO_TOOLS | {"slug": self.model}]})

    def _read(self, stdout: str, stderr: str) -> Response:
        text, problem = "", last_line(stderr)
        for line in stdout.split("\n"):
            with suppress(ValueError, LookupError, TypeError):
                event = json.loads(line)
                if event["type"] == "item.completed" and event["item"]["type"] == "agent_message":
                    text = str(event["item"]["text"])
                elif event["type"] == "turn.failed":
                    problem = event["error"]["message"]
                elif event["type"] == "turn.completed":
                    usage = event["usage"]
                    cached = int(usage["cached_input_tokens"])
                    tokens = Tokens(int(usage["input_tokens"]) - cached, cached, output=int(usage["output_tokens"]))
                    return Response(text, self.model, tokens)
        raise self.failure(problem)
