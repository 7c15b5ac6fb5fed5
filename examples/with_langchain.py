"""A LangChain agent with the guard. It needs the `langchain` extra, and LangChain's package for the model.

python examples/with_langchain.py PROVIDER:MODEL "Which module reads TOML?"
"""

import sys

from langchain.agents import create_agent

from loopwatch.adapters.langchain import LoopGuardMiddleware


def find_modules(word: str) -> str:
    """List the standard modules whose name has this word."""
    return ", ".join(sorted(name for name in sys.stdlib_module_names if word in name)) or "None found."


def run(model, task):
    agent = create_agent(model, [find_modules], middleware=[LoopGuardMiddleware()])
    return agent.invoke({"messages": task})["messages"][-1].text


if __name__ == "__main__":
    print(run(*sys.argv[1:]) if len(sys.argv) == 3 else sys.exit(__doc__))
