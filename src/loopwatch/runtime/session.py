"""Runs the engine and the contract on one hook's events, with the store locked."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from loopwatch.clients.protocol import SESSION_START, TURN_START, Hook, HookAdapter, Reply
from loopwatch.core import wording
from loopwatch.core.alerts import Alert
from loopwatch.core.detectors import DETECTORS
from loopwatch.core.engine import Engine
from loopwatch.core.events import Call, Compact
from loopwatch.core.hashing import digest
from loopwatch.core.observation import Observation, observe
from loopwatch.core.safe_text import excerpt
from loopwatch.core.settings import DENY, LOG, STOP, mode_of, needs_before_tool, only_logging
from loopwatch.runtime.outbox import Outbox
from loopwatch.storage import history, project, settings
from loopwatch.storage.folders import Folders
from loopwatch.storage.store import DAY, Records

AGENT_SECONDS = 7 * DAY
_MISSING_HOOK = (
    "loopwatch: your settings refuse calls (`deny`, `stop` or a contract), but the before-tool hook is not "
    "registered. Run `loopwatch install` again."
)


class Context(NamedTuple):
    client: str
    adapter: HookAdapter
    folders: Folders
    environ: Mapping[str, str]
    now: float
    lacks_before_tool: bool


class Outcome(NamedTuple):
    hook: Hook
    reply: Reply
    alerts: list[dict[str, Any]]  # Rows for the history.
    notify_command: str


def agent_key(client: str, hook: Hook) -> str:
    return f"agent:{client}:{hook.session_id}:{hook.agent_id or ''}"


class Session:
    def __init__(
        self, context: Context, hook: Hook, records: Records, state: dict[str, Any], resolved: settings.Resolved
    ) -> None:
        self._context, self._hook, self._records, self._state, self._resolved = context, hook, records, state, resolved
        self._muted = project.muted_until(records, state["project"]) is not None
        values = only_logging(resolved.values) if self._muted else resolved.values
        self._watch = Engine(settings=values, root=state["project"])
        self._outbox = Outbox(state.setdefault("held", {}), hook)
        if "contract" not in state and not any(mode_of(values, rule.name) == STOP for rule in DETECTORS):
            self._outbox.release()
        self._alerts: list[dict[str, Any]] = []

    def run(self, digests: dict[int, Observation]) -> Outcome:
        hook, key = self._hook, agent_key(self._context.client, self._hook)
        self._watch.restore(self._state.get("totals", {}), hook.agent_id, self._records.get(key), hook.agent_name)
        if not self._muted:
            self._give_notices()
        new_calls = self._feed_events(digests)
        # A warning that is only now on its way has not been ignored yet.
        if hook.pending and hook.counted and not self._alerts and not self._outbox.is_stopped:
            self._check(self._owned(hook.pending))
        if "contract" in self._state:
            self._enforce(new_calls)
        self._state["totals"], agent = self._watch.dump(hook.agent_id)
        self._records.put(key, agent, AGENT_SECONDS)
        return Outcome(hook, self._outbox.deliver(), self._alerts, self._resolved.values["notify_command"])

    def _owned(self, call: Call) -> Call:
        hook = self._hook
        return call._replace(
            agent_id=hook.agent_id, batch=call.batch or hook.batch, cwd=call.cwd or hook.cwd, at=self._context.now
        )

    def _feed_events(self, digests: dict[int, Observation]) -> list[Observation]:
        new_calls = []
        for event in self._hook.events:
            if isinstance(event, Call):
                call = self._owned(event)
                if not self._watch.has_seen(call):
                    seen = (digests.get(id(event)) or observe(call))._replace(call=call)
                    new_calls.append(seen)
                    self._report(self._watch.take(seen, counted=self._hook.counted))
            elif self._hook.counted:
                self._report(self._watch.feed(event._replace(agent_id=self._hook.agent_id, at=self._context.now)))
                if isinstance(event, Compact):
                    self._outbox.add(Reply(note=self._watch.hand_over(self._hook.agent_id)))
        return new_calls

    def _check(self, pending: Call) -> None:
        """A hook that is registered twice gets the same denial twice, and it is counted and recorded once."""
        call_id, reason = self._state.get("denied", (None, ""))
        if pending.call_id and pending.call_id == call_id:
            self._outbox.add(Reply(deny=reason))
        elif alert := self._watch.check(pending):
            self._state["denied"] = (pending.call_id, alert.note)
            self._report(alert, pending=True)

    def _give_notices(self) -> None:
        """What the person should hear once in a session."""
        starting = self._hook.moment in (SESSION_START, TURN_START)
        if starting and not self._state.get("greeted"):
            self._state["greeted"] = True
            self._outbox.add(Reply(toast=project.sum_up_stops(self._records, self._state["project"])))
        notices = []
        if problems := self._resolved.problems:
            more = f" `loopwatch config` shows {len(problems) - 1} more." * (len(problems) > 1)
            notices.append(f"loopwatch: {excerpt(problems[0], 400)}.{more}")
        if self._hook.moment == TURN_START and self._context.lacks_before_tool:
            notices += [_MISSING_HOOK] * needs_before_tool(self._resolved.values)
        told = self._state.setdefault("told", [])
        for notice in notices:
            if digest(notice) not in told:
                told[:] = [*told[-20:], digest(notice)]
                self._outbox.add(Reply(toast=notice))

    def _report(self, alert: Alert | None, *, pending: bool = False) -> None:
        if alert is None:
            return
        self._record(alert)
        if alert.action != LOG:
            stop = f"Stopped by loopwatch: {alert.summary}" if alert.action == STOP else ""
            words = Reply(deny=alert.note) if pending else Reply(note=alert.note)
            self._outbox.add(words._replace(toast=alert.toast, stop=stop))

    def _enforce(self, new_calls: list[Observation]) -> None:
        from loopwatch.contracts.enforcement import enforce

        context, hook = self._context, self._hook
        reply = enforce(self._state["contract"], hook, new_calls, self._records, context.environ, context.now)
        self._outbox.add(reply)
        if (reason := reply.stop or reply.deny) and not self._outbox.is_stopped:
            lines = (line for line in (reply.stop or reply.toast or reason).splitlines() if "loop-guard>" not in line)
            summary = excerpt(" ".join(lines).removeprefix("loopwatch: "), 300)
            action, number = STOP if reply.stop else DENY, self._watch.calls + bool(hook.pending)
            self._record(
                Alert(number, hook.agent_id, "contract", action, reply.toast, reason, summary, 1, 0, 1, (), "")
            )

    def _record(self, alert: Alert) -> None:
        context, hook, root = self._context, self._hook, self._state["project"]
        self._alerts.append(
            history.entry(
                alert,
                now=context.now,
                client=context.client,
                project=root,
                session=hook.session_id,
                agent_name=excerpt(hook.agent_name, 60),
            )
        )
        if alert.action == STOP:
            project.note_stop(self._records, root, hook.session_id, alert.summary)
            if hook.agent_id:
                self._outbox.tell_parent(wording.subagent_title(hook.agent_id, hook.agent_name), alert.summary)
