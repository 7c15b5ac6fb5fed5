"""Finds a session's log by the session's id, by the start of it, or by the id of one of its alerts."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from loopwatch.core.safe_text import identifier
from loopwatch.forensics import discovery
from loopwatch.forensics.discovery import Source
from loopwatch.forensics.rows import Skip, UnreadableError
from loopwatch.storage import folders, history
from loopwatch.storage.history import AlertRow

_ID = re.compile(r"[\w:-]{4,200}")
_MOST_NAMED = 5


def is_id(argument: Path) -> bool:
    """A file or folder of that name comes first."""
    return bool(_ID.fullmatch(str(argument))) and not os.path.lexists(argument)


def sources_named(arguments: Iterable[Path], skipped: list[Skip]) -> list[Source]:
    """The sessions that these files, folders and ids stand for, each once."""
    arguments = list(arguments)
    paths = [argument for argument in arguments if not is_id(argument)]
    found = discovery.sources(discovery.files_in(paths, skipped), skipped)
    for argument in filter(is_id, arguments):
        try:
            found += sources_with_id(str(argument))
        except UnreadableError as error:
            skipped.append(Skip(str(argument), error.reason))
    return list(dict.fromkeys(found))


def sources_with_id(wanted: str) -> list[Source]:
    """One session's logs, the latest last. Some clients start a new file when a session is resumed."""
    if found := _sessions_starting(wanted):
        return found
    if alerts := history.find(folders.locate().state, wanted):
        return sources_of_alert(only_alert(wanted, alerts))
    known = next((row for row in history.alerts(folders.locate().state) if row["session"].startswith(wanted)), None)
    if known:
        raise _log_is_gone(wanted, known)
    raise UnreadableError(Path(wanted), "no such file or folder, and no session or alert has this id")


def only_alert(wanted: str, alerts: list[AlertRow]) -> AlertRow:
    if not alerts:
        raise UnreadableError(Path(wanted), "no alert has this id. `loopwatch log` lists them")
    _refuse_several(wanted, "alerts", {alert["id"] for alert in alerts})
    return alerts[-1]


def sources_of_alert(alert: AlertRow) -> list[Source]:
    # A subagent's own log is the last resort, since its session's includes it.
    found = _sessions_starting(alert["session"]) or discovery.sources([Path(alert["log"])], [])
    if not found:
        raise _log_is_gone(alert["id"], alert)
    return found


def _sessions_starting(prefix: str) -> list[Source]:
    """The history knows logs that lie outside the clients' usual folders, but only of sessions that had an alert."""
    recorded = [Path(log) for logs in history.logs_of(folders.locate().state, prefix.lower()).values() for log in logs]
    sources = discovery.sources([*recorded, *discovery.usual_files(os.environ)], [])
    found = [source for source in sources if source.main.head.session_id.lower().startswith(prefix.lower())]
    found = [source for source in found if source.main.head.session_id.lower() == prefix.lower()] or found
    _refuse_several(prefix, "sessions", {source.main.head.session_id for source in found})
    return sorted(found, key=lambda source: source.main.path.stat().st_mtime)


def _refuse_several(prefix: str, kind: str, ids: set[str]) -> None:
    if len(ids) > 1:
        listed = ", ".join(identifier(name, 80) for name in sorted(ids)[:_MOST_NAMED])
        raise UnreadableError(Path(prefix), f"{len(ids)} {kind} have an id that begins so, such as {listed}")


def _log_is_gone(wanted: str, alert: AlertRow) -> UnreadableError:
    where = f"is no longer at {alert['log']}" if alert["log"] else "is not in the client's usual folder"
    return UnreadableError(Path(wanted), f"the log of this {identifier(alert['client'], 40)} session {where}")
