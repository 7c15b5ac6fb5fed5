"""Whose event is this? A subagent's come in the main agent's session, with no id, and it even submits a prompt.

A subagent runs from its start event, or from the prompt that follows a `runSubagent` call, until that call returns.
While just one runs, the calls are its own. While several do, they are nobody's.
"""

from typing import TypedDict

from loopwatch.clients import protocol
from loopwatch.clients.payloads import text
from loopwatch.clients.protocol import Hook
from loopwatch.clients.vscode import tools

_MOST_RUNNING = 16


class Subagent(TypedDict):
    id: str
    name: str
    has_begun: bool  # It has had its prompt or made a call, so a later prompt is not for it.


class Subagents(TypedDict):
    asked: list[str]  # The ids of `runSubagent` calls whose subagent has not started. A refused one never does.
    running: list[Subagent]


def with_owner(hook: Hook, subagents: Subagents) -> Hook | None:
    """None for a subagent's prompt, if its turn has been started already."""
    asked, running = subagents["asked"], subagents["running"]
    del asked[:-_MOST_RUNNING], running[:-_MOST_RUNNING]
    if hook.moment == protocol.TURN_START:
        return _turn_start(hook, asked, running)
    if hook.moment in (protocol.SESSION_START, protocol.STOP):
        asked.clear()
        running.clear()
    if hook.payload.get("tool_name") in tools.SUBAGENTS:
        return _delegation(hook, asked, running)
    if len(running) != 1:
        return hook._replace(counted=False) if running else hook
    running[0]["has_begun"] = True
    return hook._replace(agent_id=running[0]["id"], agent_name=running[0]["name"])


def _turn_start(hook: Hook, asked: list[str], running: list[Subagent]) -> Hook | None:
    if hook.agent_id:
        del asked[:1]
        running.append(Subagent(id=hook.agent_id, name=hook.agent_name, has_begun=False))
        return hook
    for subagent in running:
        if not subagent["has_begun"]:
            subagent["has_begun"] = True
            return None
    if asked:
        running.append(Subagent(id=asked.pop(0), name="", has_begun=True))
        return hook._replace(agent_id=running[-1]["id"])
    running.clear()  # The person cancelled the last turn, which no event reports.
    return hook


def _delegation(hook: Hook, asked: list[str], running: list[Subagent]) -> Hook:
    call_id = text(hook.payload, "tool_use_id")[:100]
    if hook.pending:
        if hook.payload["tool_name"] == tools.SUBAGENT and call_id not in asked:
            asked.append(call_id)
        return hook
    if call_id in asked:
        asked.remove(call_id)
        return hook
    return hook._replace(returned_agent=running.pop(0)["id"]) if running else hook
