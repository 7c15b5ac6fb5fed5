"""An agent of the Claude Agent SDK with the guard, which reads the files here. It needs the `claude-agent-sdk` extra.

ANTHROPIC_API_KEY=... python examples/with_claude_agent_sdk.py "What does this project do?"
"""

import asyncio
import shutil
import sys

from claude_agent_sdk import ClaudeAgentOptions, ResultMessage, SystemMessage, query

from loopwatch.adapters.claude_agent_sdk import loop_guard_hooks


async def run(task):
    # Without a `claude` on the PATH, the SDK starts the copy that it comes with.
    options = ClaudeAgentOptions(
        hooks=loop_guard_hooks(), tools=["Read", "Glob", "Grep"], cli_path=shutil.which("claude")
    )
    async for message in query(prompt=task, options=options):
        if isinstance(message, SystemMessage) and message.subtype == "informational":
            print(message.data["content"])  # Why the run was stopped.
        elif isinstance(message, ResultMessage) and message.result:
            print(message.result)


if __name__ == "__main__":
    asyncio.run(run(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
