"""Walks over a directed graph, in linear time and without recursion."""

from collections import deque
from collections.abc import Container, Iterable

Edges = dict[str, list[str]]


def reach(edges: Edges, starts: Iterable[str], avoid: Container[str] = ()) -> dict[str, str | None]:
    """Each node that can be reached, and the one before it on a shortest way there."""
    came_from: dict[str, str | None] = dict.fromkeys(starts)
    queue = deque(came_from)
    while queue:
        node = queue.popleft()
        for target in edges[node]:
            if target not in came_from and target not in avoid:
                came_from[target] = node
                queue.append(target)
    return came_from


def reverse(edges: Edges) -> Edges:
    sources: Edges = {node: [] for node in edges}
    for node, targets in edges.items():
        for target in targets:
            sources[target].append(node)
    return sources


def without(edges: Edges, removed: Container[str]) -> Edges:
    kept = {node: targets for node, targets in edges.items() if node not in removed}
    return {node: [target for target in targets if target in kept] for node, targets in kept.items()}


def cycles(edges: Edges) -> list[list[str]]:
    """The strongly connected components that hold a cycle, by Kosaraju's method."""
    sources = reverse(edges)
    placed: set[str] = set()
    found = []
    for node in reversed(_finishing_order(edges)):
        if node not in placed:
            component = list(reach(sources, [node], avoid=placed))
            placed.update(component)
            if len(component) > 1 or node in edges[node]:
                found.append(component)
    return found


def _finishing_order(edges: Edges) -> list[str]:
    order: list[str] = []
    seen: set[str] = set()
    stack = [("", iter(edges))]  # A root above every node, which finishes last.
    while stack:
        target = next((target for target in stack[-1][1] if target not in seen), None)
        if target is None:
            order.append(stack.pop()[0])
        else:
            seen.add(target)
            stack.append((target, iter(edges[target])))
    return order[:-1]
