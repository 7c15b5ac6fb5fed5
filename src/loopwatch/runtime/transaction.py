"""What the steps of one hook share while the store is locked, and the one way in which they raise an alert."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, NotRequired, TypedDict, cast

from loopwatch.clients.protocol import Hook, HookAdapter, Reply
from loopwatch.core import wording
from loopwatch.core.alerts import Alert
from loopwatch.core.engine import Engine
from loopwatch.core.observation import Observation
from loopwatch.core.safe_text import excerpt
from loopwatch.core.settings import LOG, STOP, only_logging
from loopwatch.runtime.outbox import Held, Outbox, nothing_held
from loopwatch.storage import history, project
from loopwatch.storage.folders import Folders
from loopwatch.storage.store import Records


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
        self.engine = Engine(settings=self.settings, root=state["project"])
        self.outbox = Outbox(state["held"], hook)
        self.new_calls: list[Observation] = []  # The calls that this hook is the first to report.
        self.history_rows: list[dict[str, Any]] = []
        self.budgets: dict[str, tuple[float, float]] = {}  # A contract's: what is used of each, and its limit.
        self.afterwards: list[Callable[[], None]] = []  # Run once the lock is released and the history is written.

    def report(self, alert: Alert, *, refuses_call: bool = False) -> None:
        """Record an alert and, unless it is only to be logged, tell the person and the model."""
        self.record(alert)
        if alert.action == LOG:
            return
        stop = f"Stopped by loopwatch: {alert.summary}" if alert.action == STOP else ""
        if refuses_call:
            self.outbox.add(Reply(toast=alert.toast, deny=alert.note, stop=stop))
        else:
            self.outbox.add(Reply(toast=alert.toast, note=alert.note, stop=stop))

    def record(self, alert: Alert, **details: object) -> None:
        """Put an alert in the history. `details` are further fields of its line."""
        context, hook, root = self.context, self.hook, self.state["project"]
        row = history.entry(
            alert,
            now=context.now,
            client=context.client,
            project=root,
            session=hook.session_id,
            agent_name=excerpt(hook.agent_name, 60),
        )
        self.history_rows.append(row | details)
        if alert.action == STOP:
            project.note_stop(self.records, root, hook.session_id, alert.summary)
            if hook.agent_id:
                self.outbox.tell_parent(wording.subagent_title(hook.agent_id, hook.agent_name), alert.summary)
