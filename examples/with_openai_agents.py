"""An agent of the OpenAI Agents SDK with the guard. It needs the `openai-agents` extra.

OPENAI_API_KEY=... python examples/with_openai_agents.py MODEL "Which module reads TOML?"
"""

import sys

from agents import Runner, function_tool

from loopwatch import LoopStoppedError
from loopwatch.adapters.openai_agents import GuardedAgent


@function_tool
def find_modules(word: str) -> str:
    """List the standard modules whose name has this word."""
    return ", ".join(sorted(name for name in sys.stdlib_module_names if word in name)) or "None found."


def run(model, task):
    agent = GuardedAgent(name="Librarian", model=model, tools=[find_modules])
    try:
        return Runner.run_sync(agent, task, max_turns=50).final_output
    except LoopStoppedError as stopped:
        return str(stopped)


if __name__ == "__main__":
    print(run(*sys.argv[1:]) if len(sys.argv) == 3 else sys.exit(__doc__))
