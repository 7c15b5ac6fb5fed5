"""What enforcement remembers between hooks, and the reply that it is putting together."""

import sys
from collections.abc import Mapping
from typing import Any

from loopwatch.clients.protocol import Hook, Reply
from loopwatch.core.bounded import remember
from loopwatch.core.hashing import digest
from loopwatch.core.paths import normalise
from loopwatch.core.wording import guard_note
from loopwatch.storage.store import Records

RUN_VARIABLE = "LOOPWATCH_RUN"

_PREFIX = "contract:1:"  # With the version of these records.


def _named_run(environ: Mapping[str, str]) -> str:
    name = environ.get(RUN_VARIABLE, "").strip()
    return f"run:{digest(name)}" if name else ""


def _work_key(run: str, root: str) -> str:
    return f"{_PREFIX}work:{run}:{digest(root)}"


def run_terms(project: str, records: Records, environ: Mapping[str, str]) -> dict[str, Any] | None:
    run = _named_run(environ)
    return records.get(_work_key(run, normalise(project))).get("terms") if run else None


class Ledger:
    """A run is one session, or all those that share a name. It has one set of budgets, and work in each project."""

    def __init__(self, pinned: dict[str, Any], hook: Hook, records: Records, environ: Mapping[str, str]) -> None:
        self.hook = hook
        self._records = records
        self._opened: dict[str, dict[str, Any]] = {}
        self._said: dict[str, list[str]] = {}
        # Tells the two processes apart when a hook is registered twice.
        self.registration = digest(f"{sys.argv} {environ.get('CLAUDE_PLUGIN_ROOT')}")[:8]

        self.session = self._open(
            f"{_PREFIX}session:{hook.session_id}",
            run="",
            clock=None,  # When the session was last seen working.
            sees_before=False,  # The before-tool event has fired.
            started={},
            refusals={},  # By agent: its strikes in this turn, and the batch of the last one.
            stops={},  # By registration: how often the agent has tried to finish unverified.
            new_turn=False,  # No file has changed since the last prompt.
            told={},
        )
        # A session that is resumed by hand stays in its run.
        self.session["run"] = _named_run(environ) or self.session["run"]
        run = self.session["run"] or f"session:{hook.session_id}"
        self.run = self._open(f"{_PREFIX}budgets:{run}", used={}, spent="", grants=0, failing={})
        self.work = self._open(_work_key(run, pinned["root"]), edits=0, owed={})
        if self.session["run"] and "problem" not in pinned:
            self.work.setdefault("terms", pinned)
        self.terms: dict[str, Any] = self.work.get("terms", pinned)
        if self.terms != pinned and self.first_time("changed"):
            self.toast(f"the contract has changed. This run keeps its old terms: a new {RUN_VARIABLE} takes the new.")

    def _open(self, key: str, **blank: Any) -> dict[str, Any]:
        self._opened[key] = blank | self._records.get(key)
        return self._opened[key]

    def first_time(self, topic: str) -> bool:
        """True once in a session for each topic, and again when the budgets have been granted anew."""
        key = f"{self.session['run']} {self.run['grants']} {topic}"
        is_new = key not in self.session["told"]
        remember(self.session["told"], key, True)
        return is_new

    def say(self, field: str, text: str) -> None:
        """Add to one field of the reply."""
        if text not in self._said.setdefault(field, []):
            self._said[field].append(text)

    def toast(self, text: str) -> None:
        self.say("toast", f"loopwatch: {text}")

    def stop(self, text: str) -> None:
        self.say("stop", f"loopwatch: {text}")

    def close(self) -> Reply:
        for key, record in self._opened.items():
            self._records.put(key, record)
        texts = {field: "\n".join(lines) for field, lines in self._said.items()}
        for_model = {field: guard_note(texts[field]) for field in ("note", "deny", "send_back") if field in texts}
        return Reply(**texts | for_model)
