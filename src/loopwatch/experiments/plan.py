"""Everything that is settled before a request is sent or a file is written."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from loopwatch.clients.claude_code.registration import REGISTRATION
from loopwatch.clients.registering.commands import find_program
from loopwatch.core.settings import only_logging
from loopwatch.experiments import ReplayError
from loopwatch.experiments.arms import Arm, parse_arms
from loopwatch.experiments.checkout import Checkout
from loopwatch.experiments.moment import Moment, before
from loopwatch.forensics.analysis.session import analyse
from loopwatch.forensics.reading.sessions import SessionLog
from loopwatch.forensics.reports import LoopReport
from loopwatch.forensics.rows import Skip
from loopwatch.forensics.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Options:
    arms: Sequence[str]
    trials: int
    timeout: int
    max_turns: int
    prompt: str
    allow: Sequence[str]
    loop: int
    project: Path | None
    copy: Sequence[Path]
    save: Path | None


@dataclass(frozen=True, kw_only=True)
class Plan:
    options: Options
    program: str
    log: Path
    loops: list[LoopReport]
    skipped: list[Skip]  # The log's unreadable rows.
    moment: Moment
    old_rows: frozenset[int]  # A trial is scored on the rows that it adds to these.
    checkout: Checkout
    spellings: dict[str, Path]
    arms: list[Arm]
    settings: Mapping[str, Any]  # What the hooks of an arm with loopwatch go by.

    @property
    def loop(self) -> LoopReport:
        return self.loops[self.options.loop - 1]


def for_scoring(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Every arm is measured alike, by a watcher that refuses nothing."""
    return only_logging(settings) | {"enabled": True}


def make_plan(session: SessionLog, options: Options, all_settings: Settings) -> Plan:
    if session.client != REGISTRATION.name:
        raise ReplayError(f"{session.path} is a {session.client} log, and only Claude Code's can be resumed")
    if session.source.main.head.parent_id:
        raise ReplayError(f"{session.path} is a subagent's log: give its session's, which can be resumed")
    logged_folder = session.facts.cwd
    if options.project is None and (not logged_folder or logged_folder.replace("\\", "/").startswith("//")):
        raise ReplayError("the log names no local folder: say where the session ran with --project")
    folder = (options.project or Path(logged_folder)).absolute()
    settings = {**all_settings.at(str(folder)), "enabled": True}
    loops = analyse(session, for_scoring(settings), all_settings.dismissed(str(folder))).loops
    old_rows, skipped = session.keys(), session.skipped
    if not loops:
        unread = "".join(f"\nNot read: {skip}" for skip in skipped)
        raise ReplayError(f"{session.path} has no loop to replay{unread}")
    if options.loop > len(loops):
        raise ReplayError(f"--loop {options.loop}: the session's last loop is number {len(loops)}")
    moment = before(session, loops[options.loop - 1])
    arms = parse_arms(options.arms, moment.model, os.environ)
    checkout = Checkout.find(folder, options.copy)
    if Path(tempfile.gettempdir()).resolve().is_relative_to(checkout.root):
        raise ReplayError(f"the temporary folder is inside the checkout {checkout.root}: set TMPDIR to another")
    if not (program := find_program(REGISTRATION.program)):
        raise ReplayError(f"`{REGISTRATION.program}` is not on PATH, and the trials run in {REGISTRATION.title}")
    return Plan(
        options=options,
        program=program,
        log=session.path,
        loops=loops,
        skipped=skipped,
        moment=moment,
        old_rows=old_rows,
        checkout=checkout,
        spellings=checkout.spellings(logged_folder),
        arms=arms,
        settings=settings,
    )
