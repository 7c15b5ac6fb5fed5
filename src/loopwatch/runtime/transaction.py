"""What the steps of one hook share while the store is locked, and the one way in which they raise an alert."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, NotRequired, TypedDict, cast

from loopwatch.clients import session_owner
from loopwatch.clients.protocol import Hook, HookAdapter, Reply
from loopwatch.core import wording
from loopwatch.core.alerts import Alert
from loopwatch.core.engine import Engine
from loopwatch.core.observation import Observation
from loopwatch.core.safe_text import identifier
from loopwatch.core.settings import LOG, STOP, only_logging
from loopwatch.runtime.outbox import Held, Outbox, nothing_held
from loopwatch.storage import activity, dismissals, project
from loopwatch.storage.folders import Folders
from loopwatch.storage.store import Records

if TYPE_CHECKING:
    from loopwatch.storage.history import AlertRow


_MOST_MODEL_NAME = 100


class Context(NamedTuple):
    """How and when the hook process was started."""

    client: str
    adapter: HookAdapter
    folders: Folders
    environ: Mapping[str, str]
    now: float
    lacks_before_tool: bool


class SessionState(TypedDict):
    """What is stored of a session as a whole. Each of its agents has a record of its own."""

    project: str  # Pinned at the first hook, since `cwd` follows the agent's `cd`.
    totals: dict[str, int]  # The engine's counts over all agents.
    adapter: dict[str, Any]  # The client adapter's own memory.
    held: Held
    greeted: bool
    told: list[str]  # A hash of each notice that has been shown.
    denied: tuple[str | None, str]  # The id of the latest refused call, and the reason.
    contract: NotRequired[dict[str, Any]]  # The pinned terms.


def session_state(root: str, stored: Mapping[str, Any]) -> SessionState:
    """A stored session, with a blank for each field that it lacks."""
    blank = SessionState(
        project=root, totals={}, adapter={}, held=nothing_held(), greeted=False, told=[], denied=(None, "")
    )
    return cast(SessionState, {**blank, **stored})


def activity_key(context: Context, hook: Hook) -> str:
    return activity.key(session_owner(context.client), hook.session_id)


class Transaction:
    def __init__(
        self, context: Context, hook: Hook, records: Records, state: SessionState, settings: Mapping[str, Any]
    ) -> None:
        self.context = context
        self.hook = hook
        self.records = records
        self.state = state
        self.muted = project.muted_until(records, state["project"]) is not None
        self.settings = only_logging(settings) if self.muted else settings
        self.dismissed = dismissals.patterns(context.folders.state, state["project"])
        self.engine = Engine(self.settings, state["project"], self.dismissed)
        stored = records.get(activity_key(context, hook))
        self.activity = activity.restored(stored, context.client, hook.session_id, state["project"])
        self.agent = activity.agent_in(self.activity, hook.agent_id)
        if hook.agent_name and not self.agent["name"]:
            self.agent["name"] = identifier(hook.agent_name, 60)
        self.agent["model"] = hook.model[:_MOST_MODEL_NAME] or self.agent["model"]
        self.outbox = Outbox(state["held"], hook)
        self.new_calls: list[Observation] = []  # The calls that this hook is the first to report.
        self.history_rows: list[AlertRow] = []
        self.budgets: dict[str, tuple[float, float]] = {}  # A contract's: what is used of each, and its limit.
        self.afterwards: list[Callable[[], None]] = []  # Run once the lock is released and the history is written.

    def numbered_calls(self) -> list[tuple[int, Observation]]:
        """The new calls, each with its place among the calls of the session."""
        return list(enumerate(self.new_calls, start=self.engine.calls - len(self.new_calls) + 1))

    def report(self, alert: Alert, *, refuses_call: bool = False, **details: object) -> None:
        """Record an alert and, unless it is only to be logged, tell the person and the model."""
        if alert.pattern in self.dismissed:
            return
        self.record(alert, **details)
        if alert.action == LOG:
            return
        stop = f"Stopped by loopwatch: {alert.summary}" if alert.action == STOP else ""
        if refuses_call:
            self.outbox.add(Reply(toast=alert.toast, deny=alert.note, stop=stop))
        else:
            self.outbox.add(Reply(toast=alert.toast, note=alert.note, stop=stop))

    def record(self, alert: Alert, **details: object) -> None:
        """Put an alert in the history. `details` are further fields of its line."""
        from loopwatch.storage import history

        context, hook, root = self.context, self.hook, self.state["project"]
        calls = {number: seen.call for number, seen in self.numbered_calls()}
        call = calls.get(alert.call) or hook.pending
        place = history.Place(
            client=context.client,
            project=root,
            session=hook.session_id,
            run=self.activity["run"],
            agent_name=self.agent["name"],
            model=self.agent["model"],
            log=hook.log_path,
            call_id=call.call_id if call else None,
        )
        self.history_rows.append(cast("AlertRow", {**history.entry(alert, place, context.now), **details}))
        if alert.action == STOP:
            project.note_stop(self.records, root, hook.session_id, alert.summary)
            if hook.agent_id:
                self.outbox.tell_parent(wording.subagent_title(hook.agent_id, hook.agent_name), alert.summary)
