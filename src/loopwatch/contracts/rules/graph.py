"""Rules about the states and the moves between them."""

from collections.abc import Iterator
from functools import partial

from loopwatch.contracts.findings import ERROR, MAX_GUESSES, WARNING, Place, closest, quoted
from loopwatch.contracts.model import END_KINDS, PASS, Contract
from loopwatch.contracts.rules.rule import Breach, Rule
from loopwatch.contracts.walks import Edges, cycles, reach, reverse, without

_NAMES_SHOWN = 6


def _edges(contract: Contract, *, passes: bool = True) -> Edges:
    """The moves that can be made. Those to unknown states and out of end states are other rules' business."""
    states = contract.graph
    return {
        name: [
            target
            for event, target in state.on.items()
            if target in states and state.kind not in END_KINDS and (passes or (state.kind, event) != ("verify", PASS))
        ]
        for name, state in states.items()
    }


def _reachable(contract: Contract) -> dict[str, str | None]:
    return reach(_edges(contract), [contract.first_state])


def _unknown_states(contract: Contract) -> Iterator[Breach]:
    states = contract.graph
    mentions: list[tuple[Place, str]] = [(("start",), contract.first_state)]
    mentions += [(("states", name, "on", event), to) for name in states for event, to in states[name].on.items()]
    for index, (place, name) in enumerate(mention for mention in mentions if mention[1] not in states):
        guess = closest(name, states) if index < MAX_GUESSES else None
        fix = f"Did you mean {quoted(guess)}?" if guess else 'Add it to "states", or name one that is there.'
        yield Breach(place, f"There is no state {quoted(name)}.", fix)


def _end_out_of_reach(kind: str, contract: Contract) -> Iterator[Breach]:
    if not any(contract.graph[name].kind == kind for name in _reachable(contract)):
        message = f"No {kind} state can be reached from {quoted(contract.first_state)}."
        yield Breach(("states",), message, f'Add a move to a state with "kind": "{kind}".')


def _unreachable_states(contract: Contract) -> Iterator[Breach]:
    reachable = _reachable(contract)
    for name in contract.graph:
        if name not in reachable:
            yield Breach(("states", name), f"The loop never gets to {quoted(name)}.", "Add a move to it, or remove it.")


def _dead_ends(contract: Contract) -> Iterator[Breach]:
    ends = [name for name, state in contract.graph.items() if state.kind in END_KINDS]
    can_end = reach(reverse(_edges(contract)), ends)
    for name in contract.graph:
        if name not in can_end:
            fix = 'Add a move in "on" towards a success, escalation or stopped state.'
            yield Breach(("states", name), f"From {quoted(name)} the loop can never end.", fix)


def _exits_from_ends(contract: Contract) -> Iterator[Breach]:
    for name, state in contract.graph.items():
        if state.kind in END_KINDS and state.on:
            message = f"{quoted(name)} ends the loop, yet has a way out."
            yield Breach(("states", name, "on"), message, 'Remove its "on", or change its "kind".')


def _unverified_successes(contract: Contract) -> Iterator[Breach]:
    states = contract.graph
    # Work after a pass needs another pass, so every work state is a start too.
    starts = [name for name in _reachable(contract) if name == contract.first_state or states[name].kind == "work"]
    came_from = reach(_edges(contract, passes=False), starts)
    for name in came_from:
        if states[name].kind == "success":
            way = [name]
            while (before := came_from[way[-1]]) is not None and len(way) < _NAMES_SHOWN:
                way.append(before)
            message = f"Success is reached unverified: {' -> '.join(map(quoted, reversed(way)))}."
            fix = f'After the last work state, lead through the "{PASS}" move of a state with "kind": "verify".'
            yield Breach(("states", name), message, fix)


def _blind_cycles(signal: str, contract: Contract) -> Iterator[Breach]:
    if getattr(contract, signal):
        return
    # Taking out the states that say it leaves exactly the cycles that do not, inner ones included.
    saying = {name for name, state in contract.graph.items() if getattr(state, signal)}
    for cycle in cycles(without(_edges(contract), saying)):
        names = ", ".join(map(quoted, cycle[:_NAMES_SHOWN])) + (", …" if len(cycle) > _NAMES_SHOWN else "")
        message = f"A cycle through {names} does not say how {signal} is recognised."
        yield Breach(("states", cycle[0]), message, f'Add "{signal}" to one of its states, or to the contract.')


def _is_drawn(contract: Contract) -> bool:
    return bool(contract.states or contract.start)


def _can_start(contract: Contract) -> bool:
    return _is_drawn(contract) and contract.first_state in contract.graph


RULES = (
    Rule("unknown-state", ERROR, _unknown_states, _is_drawn),
    Rule("success-unreachable", ERROR, partial(_end_out_of_reach, "success"), _can_start),
    Rule("escalation-unreachable", ERROR, partial(_end_out_of_reach, "escalation"), _can_start),
    Rule("state-unreachable", WARNING, _unreachable_states, _can_start),
    Rule("dead-end", ERROR, _dead_ends, _is_drawn),
    Rule("end-has-exit", ERROR, _exits_from_ends, _is_drawn),
    Rule("unverified-success", ERROR, _unverified_successes, _can_start),
    Rule("cycle-without-progress", ERROR, partial(_blind_cycles, "progress"), _is_drawn),
    Rule("cycle-without-repetition", ERROR, partial(_blind_cycles, "repetition"), _is_drawn),
)
