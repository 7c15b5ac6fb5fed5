"""Claude Code as the judge."""

import json

from loopwatch.judge.assistants.base import SYSTEM_PROMPT, Assistant, last_line
from loopwatch.judge.backend import Response
from loopwatch.storage.prices import Tokens

# `--bare` would be shorter, but it also ignores the person's sign-in. Variables, unlike flags, do no harm in a
# version that does not know them.
_VARIABLES = {
    "CLAUDE_CODE_SAFE_MODE": "1",
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_EFFORT_LEVEL": "low",
    "CLAUDE_CODE_MAX_RETRIES": "1",
}
_SETTINGS = {"disableAllHooks": True}


class ClaudeCode(Assistant):
    title = "Claude Code"
    program = "claude"
    small_model = "haiku"
    small_model_priced_as = "claude-haiku-5-5"

    def converse(self, question: str, deadline: float) -> Response:
        arguments = ["--print", "--output-format=json", f"--model={self.model}", "--system-prompt", SYSTEM_PROMPT]
        arguments += ["--tools", "", "--strict-mcp-config", "--disable-slash-commands", "--no-session-persistence"]
        arguments += ["--settings", str(self.write("settings.json", json.dumps(_SETTINGS)))]
        stdout, stderr = self.run(arguments, question, deadline, _VARIABLES)
        try:
            printed = json.loads(last_line(stdout))
            result = printed[-1] if isinstance(printed, list) else printed  # The `verbose` setting lists every event.
            if result["is_error"]:
                raise self.failure(result.get("result") or result.get("errors"))
            usage = result["usage"]
            kinds = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
            tokens = Tokens(*(int(usage.get(kind) or 0) for kind in kinds))
            model = next(iter(result.get("modelUsage") or ()), self.model)
            return Response(str(result["result"]), model, tokens, float(result["total_cost_usd"]))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self.failure(last_line(stderr) or last_line(stdout)) from None
