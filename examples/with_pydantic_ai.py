"""A Pydantic AI agent with the guard. It needs the `pydantic-ai` extra, and Pydantic AI's extra for the model.

python examples/with_pydantic_ai.py PROVIDER:MODEL "Which module reads TOML?"
"""

import sys

from pydantic_ai import Agent

from loopwatch import LoopStoppedError
from loopwatch.adapters.pydantic_ai import LoopGuardCapability


def find_modules(word: str) -> str:
    """List the standard modules whose name has this word."""
    return ", ".join(sorted(name for name in sys.stdlib_module_names if word in name)) or "None found."


def run(model, task):
    agent = Agent(model, tools=[find_modules], capabilities=[LoopGuardCapability()])
    try:
        return agent.run_sync(task).output
    except LoopStoppedError as stopped:
        return str(stopped)


if __name__ == "__main__":
    print(run(*sys.argv[1:]) if len(sys.argv) == 3 else sys.exit(__doc__))
