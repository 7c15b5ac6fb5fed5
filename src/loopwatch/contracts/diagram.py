"""A contract's states as a Mermaid state diagram."""

import re

from loopwatch.contracts.model import END_KINDS, Contract

# All but letters, digits and a few marks that are harmless between them. Mermaid also takes any line that holds
# "direction" and a space for a statement.
_SPECIAL = re.compile(r"(?i)(?<=direction) |^ | $|(?<![^\W_])[-_.,']|_(?![^\W_])|[^\w .,'-]")


def mermaid(contract: Contract) -> str:
    states = contract.graph
    moves = [(name, event, target) for name, state in states.items() for event, target in state.on.items()]
    # Names are only ever labels, so none can be taken for a keyword.
    names = dict.fromkeys([*states, contract.first_state, *(target for _, _, target in moves)])
    ids = {name: f"s{index}" for index, name in enumerate(names)}
    labels = {name: _label(name if name in states else f"{name} (unknown)") for name in names}
    lines = [f'state "{labels[name]}" as {ids[name]}' for name in names]
    lines.append(f"[*] --> {ids[contract.first_state]}")
    lines += [f"{ids[name]} --> {ids[target]}: {_label(event)}" for name, event, target in moves]
    lines += [f"{ids[name]} --> [*]: {state.kind}" for name, state in states.items() if state.kind in END_KINDS]
    return "\n    ".join(["stateDiagram-v2", *lines])


def _label(text: str) -> str:
    shown = "".join(char if char.isprintable() else " " for char in text)
    return _SPECIAL.sub(lambda match: f"#{ord(match[0])};", shown)
