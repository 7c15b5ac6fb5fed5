"""A scan as one page that works offline. It has no script, and its policy forbids loading anything."""

from collections.abc import Iterator
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from loopwatch.core.safe_text import mask_secrets
from loopwatch.forensics import wording
from loopwatch.forensics.analysis.scores import LOOP_REPS
from loopwatch.forensics.page.stories import Story, tell
from loopwatch.forensics.reading.sessions import sessions_in
from loopwatch.forensics.reports import Cost, ScanReport
from loopwatch.forensics.scanning.job import Analysed
from loopwatch.forensics.scanning.jobs import Progress

_FILTERS = ("amount", "counted", "duration", "one_line", "project_name", "short_path", "span", "spent")


def write_page(target: Path, report: ScanReport, results: list[Analysed], progress: Progress) -> None:
    looping = report.looping
    told = {id(story.session): story for story in _stories(report, results, progress)}
    templates = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {name: getattr(wording, name) for name in _FILTERS} | {
        "masked": mask_secrets,
        "with_code": _with_code,
    }
    page = templates.get_template("report.html").stream(
        report=report,
        stories=[told[id(session)] for session in looping if id(session) in told],
        total=Cost.of(session.total for session in report.sessions),
        in_loops=Cost.of(session.in_loops for session in report.sessions),
        days=[time.astimezone() for session in report.sessions for time in (session.started, session.ended) if time],
        loop_reps=LOOP_REPS,
    )
    with target.open("w", encoding="utf-8", errors="replace") as stream:
        stream.writelines(page)


def _with_code(text: str) -> Markup:
    """Show what stands between backticks as code. Every part is escaped."""
    parts = text.split("`")
    if len(parts) % 2 == 0:
        return Markup.escape(text)
    return Markup().join(Markup("<code>%s</code>") % part if index % 2 else part for index, part in enumerate(parts))


def _stories(report: ScanReport, results: list[Analysed], progress: Progress) -> Iterator[Story]:
    """Only the looping sessions are read again, so that a scan need keep no text."""
    wanted = set(map(id, report.looping))
    results = [analysed for analysed in results if not wanted.isdisjoint(map(id, analysed.reports))]
    for done, analysed in enumerate(results):
        progress(done, len(results))
        sessions = sessions_in(analysed.job.source, [], analysed.job.copied or ())
        for session, its_report in zip(sessions, analysed.reports, strict=False):
            if id(its_report) in wanted:
                yield tell(session, its_report)
