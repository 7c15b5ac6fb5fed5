"""Whether a guard that has seen 100,000 calls is as quick and as small as one that has seen 1,000."""

import gc
import json
import statistics
import sys
import time
from collections.abc import Callable
from types import FunctionType, ModuleType

from loopwatch import LoopGuard, LoopGuardConfig

YOUNG, OLD = 1_000, 100_000
ROUNDS, CALLS_PER_ROUND = 30, 100
MOST_GROWTH = 1.25


def step(guard: LoopGuard, number: int, *, results: bool) -> None:
    """Mostly new work, with a loop and some polls in every 50 calls."""
    tool, arguments = "read_file", {"path": f"src/module_{number}.py"}
    output = "\n".join(f"def function_{number}_{line}(): pass" for line in range(20))
    if number % 50 < 6:
        tool, arguments, output = "Bash", {"command": f"make target_{number // 50}"}, "make: *** No rule. Error 2"
    elif number % 50 < 10:
        tool, arguments, output = "job_status", {"job": number // 50}, "running"
    guard.check_response(f"Step {number}: I will use {tool}.")
    if not guard.check_call(tool, json.dumps(arguments)).blocked and results:
        guard.record_result(tool, arguments, output, error=tool == "Bash")


def size_of(root: object) -> int:
    """The bytes of every object that this one keeps alive."""
    seen, waiting = {}, [root]
    while waiting:
        item = waiting.pop()
        if id(item) not in seen and not isinstance(item, type | ModuleType | FunctionType):
            seen[id(item)] = sys.getsizeof(item)
            waiting += [*gc.get_referents(item), *(item if isinstance(item, dict) else ())]
    return sum(seen.values())


def aged(calls: int, *, results: bool) -> tuple[LoopGuard, int, int]:
    """A guard after this many calls, and the largest sizes of it and of its checkpoint in the last 100 of them."""
    guard, size, saved = LoopGuard(LoopGuardConfig(polling_tools=["job_status"])), 0, 0
    for number in range(calls):
        step(guard, number, results=results)
        if number >= calls - 100 and number % 10 == 0:
            size, saved = max(size, size_of(guard)), max(saved, len(guard.to_json()))
    return guard, size, saved


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def compare(title: str, *, results: bool) -> bool:
    def one_round(guard: LoopGuard, first: int) -> None:
        for number in range(first, first + CALLS_PER_ROUND):
            step(guard, number, results=results)

    old, old_size, old_saved = aged(OLD, results=results)
    pairs = []
    for index in range(ROUNDS):
        if index % 10 == 0:
            young, young_size, young_saved = aged(YOUNG, results=results)
        first = OLD + index * CALLS_PER_ROUND
        pairs.append((seconds(one_round, young, first), seconds(one_round, old, first)))
    ratio = statistics.median(late / early for early, late in pairs)
    micros = statistics.median(late for _, late in pairs) / CALLS_PER_ROUND * 1e6
    print(f"{title}: after {OLD:,} calls, against after {YOUNG:,}")
    print(f"  time per call  {ratio:.2f}x  ({micros:.0f} µs)")
    print(f"  memory         {old_size / young_size:.2f}x  ({old_size / 1000:.0f} KB)")
    print(f"  checkpoint     {old_saved / young_saved:.2f}x  ({old_saved / 1000:.0f} KB)")
    return max(ratio, old_size / young_size, old_saved / young_saved) <= MOST_GROWTH


def main() -> None:
    flat = [compare("LoopGuard without results", results=False), compare("LoopGuard with results", results=True)]
    if not all(flat):
        sys.exit(f"Not flat: a ratio is above {MOST_GROWTH}.")


if __name__ == "__main__":
    main()
