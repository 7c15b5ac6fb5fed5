"""A scan, for the terminal. It fits in 80 columns."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from loopwatch.cli._output import console
from loopwatch.forensics.analysis.scores import reasons
from loopwatch.forensics.reports import Cost, ModelReport, ScanReport, SessionReport, Skipped
from loopwatch.forensics.rows import Skip
from loopwatch.forensics.wording import (
    amount,
    counted,
    diagnose_command,
    duration,
    one_line,
    project_name,
    short_path,
    spent,
)

_MOST_SESSIONS = 5
_MOST_REASONS = 3
_HEADINGS = ("Sessions", "Loops", "Aborts", "Think\nmax/p95", "Reps\nmax", "Loop\ncalls", "Loop\ntime", "Loop\ntokens")
_KEY = (
    "Think: thinking blocks in a row with no tool call. Reps: exact copies of one piece of text. "
    "Aborts: turns that a loop guard ended. Tokens include cached input."
)


def show(report: ScanReport, places: Iterable[Path], filtered: bool, page: Path | None) -> None:
    out = console()
    if report.sessions:
        _headline(out, report)
        _models(out, report.models)
        looping = report.looping
        suspects = [session for session in report.sessions if session.verdict == "suspect"]
        _sessions(out, "Aborted sessions", [session for session in looping if session.aborts])
        _sessions(out, "Worst offenders", [session for session in looping if not session.aborts])
        _sessions(out, "Suspect", sorted(suspects, key=lambda session: session.think_run, reverse=True))
    else:
        out.print("No session matches the filters. Looked in:" if filtered else "No session logs found. Looked in:")
        for place in places:
            out.print(f"  {short_path(str(place))}", soft_wrap=True)
        out.print("To read logs kept elsewhere: loopwatch scan PATH")
    _skipped(out, report.skipped)
    _next_steps(out, report, page)


def _headline(out: Console, report: ScanReport) -> None:
    sessions, looping = report.sessions, report.looping
    clients = ", ".join(f"{client} {n:,}" for client, n in Counter(s.client for s in sessions).most_common())
    calls = sum(session.calls for session in sessions)
    out.print(f"Read {counted(len(sessions), 'session')} with {counted(calls, 'tool call')} ({clients}).")
    if not looping:
        out.print("No loops found.", style="bold green")
        return
    cost = spent(Cost.of(session.in_loops for session in sessions))
    out.print(f"{counted(len(looping), 'session')} went in circles{cost and ': ' + cost}.", style="bold yellow")


def _models(out: Console, models: list[ModelReport]) -> None:
    if not models:
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, int(out.width >= 100)), pad_edge=False)
    table.add_column("Model", overflow="fold")
    for heading in _HEADINGS:
        table.add_column(heading, justify="right", no_wrap=True)
    for model in models:
        table.add_row(
            Text(model.model),
            f"{model.sessions:,}",
            Text(f"{model.loops:,}", "bold yellow" if model.loops else ""),
            Text(f"{model.aborts:,}", "bold red" if model.aborts else ""),
            f"{model.think_run_max}/{model.think_run_p95}",
            str(model.reps_max),
            amount(model.in_loops.calls),
            duration(model.in_loops.seconds).replace(" ", "") if model.total.seconds else "-",
            amount(model.in_loops.tokens) if model.total.tokens else "-",
        )
    out.print()
    out.print(table)
    out.print()
    out.print(_KEY, style="dim", width=min(out.width, 100))


def _sessions(out: Console, title: str, sessions: list[SessionReport]) -> None:
    if not sessions:
        return
    more = f" ({_MOST_SESSIONS} of {len(sessions):,})" if len(sessions) > _MOST_SESSIONS else ""
    out.print()
    out.print(title + more, style="bold underline")
    for session in sessions[:_MOST_SESSIONS]:
        day = f"{session.started.astimezone():%Y-%m-%d}" if session.started else ""
        about = ", ".join(filter(None, [day, session.model]))
        cost = spent(session.in_loops)
        out.print()
        out.print(Text.assemble((project_name(session), "bold"), f" ({about})", (cost and f": {cost}", "yellow")))
        found = reasons(session)
        if len(found) > _MOST_REASONS:
            found[_MOST_REASONS - 1 :] = [f"and {len(found) - _MOST_REASONS + 1} more"]
        for reason in found:
            out.print(Padding(Text(reason), (0, 0, 0, 2), expand=False))
        out.print(f"  {short_path(session.path)}", style="dim", soft_wrap=True)


def _skipped(out: Console, skipped: list[Skipped]) -> None:
    if not skipped:
        return
    files, rows = sum(not skip.rows for skip in skipped), sum(skip.rows for skip in skipped)
    lost = " and ".join(counted(number, noun) for number, noun in ((files, "file"), (rows, "row")) if number)
    listed = "" if len(skipped) <= _MOST_REASONS else " (--json lists them all)"
    out.print()
    out.print(f"Skipped {lost}{listed}:")
    for skip in sorted(skipped, key=lambda skip: skip.rows > 0)[:_MOST_REASONS]:
        line = Skip(short_path(skip.path), one_line(skip.reason), skip.line, skip.rows)
        out.print(f"  {line}", style="dim", soft_wrap=True)


def _next_steps(out: Console, report: ScanReport, page: Path | None) -> None:
    steps = [("Wrote the page", short_path(str(page)))] if page else []
    if looping := report.looping:
        if not page:
            steps.append(("See timelines", "add --html report.html"))
        steps.append(("Find the cause", diagnose_command(looping[0])))
        steps.append(("Catch them live", "loopwatch install"))
    if steps:
        out.print()
    for purpose, command in steps:
        out.print(Text.assemble(f"{purpose + ':':<17}", (command, "cyan")), soft_wrap=True)
