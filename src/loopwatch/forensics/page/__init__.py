"""A scan as one page that works offline. It has no script, and its policy forbids loading anything."""

import os
from collections.abc import Iterator
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from loopwatch.core.safe_text import mask_secrets
from loopwatch.forensics import wording
from loopwatch.forensics.analysis.scores import LOOP_REPS
from loopwatch.forensics.page.stories import Story, tell
from loopwatch.forensics.reports import Cost, ModelReport, ScanReport
from loopwatch.forensics.scanning.job import Analysed, reopened
from loopwatch.forensics.scanning.jobs import Progress
from loopwatch.forensics.scanning.summary import other_findings

_MOST_ATTEMPTS = 10
_WORDING = (
    *(wording.amount, wording.counted, wording.dollars, wording.dollars_or_why, wording.duration, wording.folder_name),
    *(wording.one_line, wording.price_note, wording.project_name, wording.span, wording.spent),
)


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
    templates.filters |= {function.__name__: function for function in _WORDING} | {
        "shown_path": _shown_path,
        "untagged": _untagged,
        "masked": mask_secrets,
        "with_code": _with_code,
    }
    page = templates.get_template("report.html").stream(
        report=report,
        stories=[told[id(session)] for session in looping if id(session) in told],
        total=Cost.of(session.total for session in report.sessions),
        in_loops=Cost.of(session.in_loops for session in report.sessions),
        days=[time.astimezone() for session in report.sessions for time in (session.started, session.ended) if time],
        looping_models=sorted(filter(_has_loops, report.models), key=lambda model: model.in_loops.calls, reverse=True),
        quiet_models=[model for model in report.models if not _has_loops(model)],
        other_findings=other_findings(report),
        most_attempts=_MOST_ATTEMPTS,
        loop_reps=LOOP_REPS,
    )
    with target.open("w", encoding="utf-8", errors="replace") as stream:
        stream.writelines(page)


def _has_loops(model: ModelReport) -> bool:
    return bool(model.loops or model.aborts or model.reps_max >= LOOP_REPS)


def _shown_path(path: str) -> str:
    """A log's own name holds its session's id, which looks random and must stay."""
    shown = wording.short_path(path)
    name = os.path.basename(shown)
    return mask_secrets(shown.removesuffix(name)) + name


def _untagged(note: str) -> str:
    return note.replace("<loop-guard>", "").replace("</loop-guard>", "").strip()


def _with_code(text: str) -> Markup:
    """Show what stands between backticks as code. Every part is escaped."""
    parts = text.split("`")
    if len(parts) % 2 == 0:
        return Markup.escape(text)
    return Markup().join(Markup("<code>%s</code>") % part if index % 2 else part for index, part in enumerate(parts))


def _stories(report: ScanReport, results: list[Analysed], progress: Progress) -> Iterator[Story]:
    looping = report.looping
    for done, (session, its_report) in enumerate(reopened(results, looping)):
        progress(done, len(looping))
        yield tell(session, its_report)
