"""Analyses many sessions on all cores, and counts what a resume or a fork copied only once."""

import os
import signal
from array import array
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import ExitStack
from typing import Any, NamedTuple

from loopwatch.core.safe_text import excerpt
from loopwatch.forensics.analysis.session import analyse
from loopwatch.forensics.discovery import Source
from loopwatch.forensics.reading.sessions import sessions_in
from loopwatch.forensics.reports import SessionReport
from loopwatch.forensics.rows import Skip, UnreadableError
from loopwatch.forensics.settings import Settings

Progress = Callable[[int, int], None]  # Bytes done, and bytes in all.

_PARALLEL_BYTES = 8 * 2**20  # Below this, starting workers costs more than it saves.
_MOST_WORKERS = 61  # Windows allows no more.
_OPENING_ROWS = 20


class Job(NamedTuple):
    source: Source
    settings: Mapping[str, Any]
    copied: "array[int] | None" = None


class Analysed(NamedTuple):
    job: Job
    reports: list[SessionReport]
    skipped: list[Skip]
    keys: "array[int]"


def analyse_all(
    sources: list[Source], settings: Settings, progress: Progress = lambda done, total: None
) -> list[Analysed]:
    jobs = [Job(source, dict(settings.at(source.main.head.cwd))) for source in sources]
    total, done = sum(source.size for source in sources), 0
    results: dict[Source, Analysed] = {}
    with ExitStack() as stack:
        workers = min(cores(), len(jobs), _MOST_WORKERS) if total > _PARALLEL_BYTES else 1
        pool = ProcessPoolExecutor(workers, initializer=_die_on_interrupt) if workers > 1 else None
        if pool:
            stack.callback(pool.shutdown, cancel_futures=True)

        def run(jobs: list[Job]) -> None:
            nonlocal done
            jobs = sorted(jobs, key=lambda job: job.source.size, reverse=True)
            futures = [pool.submit(_read, job) for job in jobs] if pool else []
            progress(done, total)
            for analysed in (future.result() for future in as_completed(futures)) if pool else map(_read, jobs):
                results[analysed.job.source] = analysed
                done += analysed.job.source.size
                progress(done, total)

        run(jobs)
        again = []
        for analysed, copied, original in _copies(list(results.values())):
            if len(copied) == len(analysed.keys):
                skip = Skip(str(analysed.job.source.main.path), f"all of it is also in {original.main.path}")
                results[analysed.job.source] = analysed._replace(reports=[], skipped=[skip])
            else:
                again.append(analysed.job._replace(copied=copied))
        total += sum(job.source.size for job in again)
        run(again)
    return [results[source] for source in sources]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _die_on_interrupt() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def _read(job: Job) -> Analysed:
    analysed = Analysed(job, [], [], array("Q"))
    try:
        for session in sessions_in(job.source, analysed.skipped, job.copied or ()):
            analysed.reports.append(analyse(session, job.settings))
            analysed.skipped.extend(session.skipped)
            analysed.keys.extend(session.facts.keys)
    except UnreadableError as error:
        analysed.skipped.append(Skip(str(job.source.main.path), error.reason))
    except Exception as error:  # Whatever a file holds, it must not cost the other files.
        analysed.skipped.append(Skip(str(job.source.main.path), f"loopwatch failed on it: {excerpt(repr(error))}"))
    return analysed


def _copies(results: list[Analysed]) -> Iterator[tuple[Analysed, "array[int]", Source]]:
    """Each session that opens with rows of an earlier one, with the keys of all the rows that they share."""
    results = sorted((analysed for analysed in results if analysed.keys and analysed.reports), key=_age)
    openings = {key for analysed in results for key in analysed.keys[:_OPENING_ROWS]}
    holders: dict[int, list[int]] = {}
    for index, analysed in enumerate(results):
        earlier = sorted({holder for key in analysed.keys[:_OPENING_ROWS] for holder in holders.get(key, ())})
        own = set(analysed.keys)
        for holder in earlier:
            own.difference_update(results[holder].keys)
        if earlier:
            yield analysed, array("Q", (key for key in analysed.keys if key not in own)), results[earlier[0]].job.source
        if own:
            for key in openings.intersection(analysed.keys):
                holders.setdefault(key, []).append(index)


def _age(analysed: Analysed) -> tuple[float, float, int, str]:
    report = analysed.reports[0]
    started, ended = (time.timestamp() if time else 0 for time in (report.started, report.ended))
    return started, ended, len(analysed.keys), report.path
