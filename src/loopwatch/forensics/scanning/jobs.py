"""Analyses many sessions: from the cache where it can, and otherwise on all cores."""

from collections.abc import Callable, Iterator
from concurrent.futures import as_completed

from loopwatch.forensics.discovery import Source
from loopwatch.forensics.rows import Skip
from loopwatch.forensics.scanning.cache import Cache
from loopwatch.forensics.scanning.copies import copies_in
from loopwatch.forensics.scanning.job import Analysed, Job, run
from loopwatch.forensics.settings import Settings
from loopwatch.forensics.workers import cores, pool_of

Progress = Callable[[int, int], None]  # How much is done, and how much there is.

_PARALLEL_BYTES = 8 * 2**20  # Below this, starting workers costs more than it saves.


def analyse_all(
    sources: list[Source],
    settings: Settings,
    progress: Progress = lambda done, total: None,
    *,
    cache: Cache | None = None,
    prices_folder: str | None = None,
) -> list[Analysed]:
    """A result for each source, in order. A session that began as a copy is read again without the copied rows."""
    jobs = [
        Job(source, dict(settings.at(source.main.head.cwd)), settings.dismissed(source.main.head.cwd), prices_folder)
        for source in sources
    ]
    results = _results(jobs, cache, progress)
    again = []
    for result, keys, original in copies_in(results.values()):
        source = result.job.source
        if len(keys) == len(result.keys):
            skip = Skip(str(source.main.path), f"all of it is also in {original.main.path}")
            results[source] = result._replace(reports=[], summaries=[], skipped=[skip])
        else:
            again.append(result.job._replace(copied=keys))
    results |= _results(again, cache, progress)
    return [results[source] for source in sources]


def _results(jobs: list[Job], cache: Cache | None, progress: Progress) -> dict[Source, Analysed]:
    results = {job.source: result for job in jobs if cache and (result := cache.get(job))}
    waiting = sorted((job for job in jobs if job.source not in results), key=lambda job: job.source.size, reverse=True)
    done, total = 0, sum(job.source.size for job in waiting)
    for result in _run_all(waiting, total, lambda: progress(0, total)):
        results[result.job.source] = result
        if cache:
            cache.put(result)
        done += result.job.source.size
        progress(done, total)
    return results


def _run_all(jobs: list[Job], size: int, on_start: Callable[[], None]) -> Iterator[Analysed]:
    """`on_start` is called once any workers are forked, since it may start a thread."""
    workers = min(cores(), len(jobs))
    if workers < 2 or size <= _PARALLEL_BYTES:
        if jobs:
            on_start()
        yield from map(run, jobs)
        return
    with pool_of(workers) as pool:
        futures = [pool.submit(run, job) for job in jobs]
        on_start()
        yield from (future.result() for future in as_completed(futures))
