"""How fast `loopwatch scan` is, how it scales and how much memory it takes, on invented logs. Linux only.

Every run is a whole process, start-up included. It needs 1.5 GB of temporary space, and an idle machine.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.invented_logs import fill

_DECODE = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.jsonl"):
    with path.open(encoding="utf-8") as lines:
        for line in lines:
            json.loads(line)
"""
_PRICES = '["model-*"]\ninput = 3\ncached_input = 0.3\noutput = 15\n'
_ROUNDS = 3


class Measured(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # The peak of the process and its workers together.
    output: str


def _memory(pid):
    """Resident megabytes of a process and its descendants. A page that they share counts for each."""
    try:
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        children = " ".join(file.read_text() for file in Path(f"/proc/{pid}/task").glob("*/children")).split()
    except OSError:
        return 0
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6 + sum(map(_memory, children))


def _measure(arguments, home, cores):
    with tempfile.TemporaryFile("w+") as output:
        before, started, peak = os.times(), time.perf_counter(), 0
        options = {"env": {"HOME": home}, "cwd": home, "preexec_fn": lambda: os.sched_setaffinity(0, cores)}
        with subprocess.Popen([sys.executable, *arguments], stdout=output, **options) as process:
            while process.poll() is None:
                peak = max(peak, _memory(process.pid))
                time.sleep(0.02)
        seconds, after = time.perf_counter() - started, os.times()
        if process.returncode:
            sys.exit(f"{arguments} exited with {process.returncode}")
        output.seek(0)
        return Measured(seconds, sum(after[2:4]) - sum(before[2:4]), peak, output.read())


def _scan(folder, loops, cores, *, first=True):
    """A first scan starts with an empty cache, and fills it."""
    home = Path(f"{folder}-home")
    if first:
        shutil.rmtree(home, ignore_errors=True)
        (home / ".config/loopwatch").mkdir(parents=True)
        (home / ".config/loopwatch/prices.toml").write_text(_PRICES)
    measured = _measure(["-m", "loopwatch", "scan", "--json", folder], str(home), cores)
    report = json.loads(measured.output)
    found = sum(len(session["loops"]) for session in report["sessions"])
    if found < loops or report["skipped"]:
        sys.exit(f"the scan found {found} of {loops} loops, and skipped {report['skipped'][:3]}")
    return measured


def main():
    cores = os.sched_getaffinity(0)
    one = {min(cores)}
    with tempfile.TemporaryDirectory() as root:
        small, large, single = (os.path.join(root, name) for name in ("small", "large", "single"))
        small_loops, large_loops = fill(small, 100), fill(large, 1000)
        single_loops = fill(single, 200, session_megabytes=200)
        ratios, parallel = [], []
        for _ in range(_ROUNDS):
            decoding, serial = _measure(["-c", _DECODE, small], small, one), _scan(small, small_loops, one)
            ratios.append(serial.cpu_seconds / decoding.cpu_seconds)
            parallel.append(_scan(small, small_loops, cores).cpu_seconds)
        folder, log = _scan(large, large_loops, cores), _scan(single, single_loops, cores)
        second = _scan(large, large_loops, cores, first=False)
    if second.output != folder.output:
        sys.exit("the second scan gave another report than the first")
    busy = folder.cpu_seconds / folder.seconds
    results = [
        ("100 MB on one core, against only decoding it", statistics.median(ratios), "times", 15),
        ("CPU time, 1 GB against 100 MB", folder.cpu_seconds / statistics.median(parallel), "times", 12),
        (f"Idle share of {len(cores)} cores, 1 GB", 100 * (1 - busy / len(cores)), "%", 25),
        ("Time of a second scan against the first, 1 GB", 100 * second.seconds / folder.seconds, "%", 10),
        ("Peak memory, 1 GB folder", folder.megabytes, "MB", 300),
        ("Peak memory, 200 MB log", log.megabytes, "MB", 300),
    ]
    print(f"loopwatch scan: 1 GB in {folder.seconds:.0f} s, and again in {second.seconds:.1f} s")
    for name, value, unit, limit in results:
        print(f"  {name:<46}{value:7.1f} {unit:<6} target {limit:<4}{'met' if value <= limit else 'MISSED'}")
    return int(any(value > limit for _, value, _, limit in results))


if __name__ == "__main__":
    sys.exit(main())
