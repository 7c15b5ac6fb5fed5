"""`loopwatch export`: a session as a trace, for a bug report."""

import gzip
import sys
from pathlib import Path
from typing import Annotated

import typer

from loopwatch.cli._output import complain
from loopwatch.cli._sessions import LogArgument, RunOption, protect_log, warn
from loopwatch.forensics.reading.sessions import open_log
from loopwatch.forensics.rows import MAX_ROW
from loopwatch.forensics.sharing.export import write_trace
from loopwatch.forensics.wording import counted


def export(
    log: LogArgument,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write here, gzipped if it ends in .gz.")
    ] = None,
    run: RunOption = None,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
) -> None:
    """Write a session as a trace, with secrets and home folders masked, for a bug report."""
    session = open_log(log, run)
    if output is None:
        steps, size = write_trace(session, session.events, sys.stdout)
    else:
        protect_log(output, [log])
        with (gzip.open if output.suffix == ".gz" else open)(output, "wt", encoding="utf-8") as stream:
            steps, size = write_trace(session, session.events, stream)
    warn(session.skipped)
    if size >= MAX_ROW:
        complain(f"this trace is longer than the {MAX_ROW // 2**20} MB that `loopwatch replay` reads on one line")
    complain(f"exported {counted(steps, 'step')}. They hold your code and command output: read them before you share.")
