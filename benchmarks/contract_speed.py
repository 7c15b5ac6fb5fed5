"""How validation time grows with a contract's states. Exits 1 if it is far from linear."""

import json
import sys
import timeit
from functools import partial
from time import process_time

from loopwatch.contracts import rules
from loopwatch.contracts.reading import NotAContractError, parse

SIZES = (100, 1_000, 10_000)
ROUNDS = 5
MOST_GROWTH = 2.0  # In time per state, from one size to the next. Quadratic time would give 10.

# Each gives state number `at` of `size`.
SHAPES = {
    "chain": lambda at, size: {"on": {"next": f"s{min(at + 1, size - 1)}"}},
    "one big cycle": lambda at, size: {"on": {"next": f"s{(at + 1) % size}", "back": f"s{at // 2}"}},
    "many small cycles": lambda at, size: {"on": {"again": f"s{at}", "next": f"s{min(at + 1, size - 1)}"}},
    "branching paths": lambda at, size: {"on": {f"by {hop}": f"s{min(at + hop, size - 1)}" for hop in (1, 2, 3)}},
    "every target unknown": lambda at, size: {"on": {"next": f"z{at}"}},
    "every key misspelt": lambda at, size: {"onn": {}},
}


def contract(shape, size):
    states = {f"s{at}": shape(at, size) for at in range(size - 1)} | {f"s{size - 1}": {"kind": "success"}}
    return json.dumps({"contract_version": 1, "start": "s0", "states": states}).encode()


def validate(content):
    try:
        return rules.check(parse(content))
    except NotAContractError as error:
        return error.findings


def main():
    print(f"Validation, CPU time, best of {ROUNDS} interleaved rounds. Growth is the largest rise in time per state.")
    print(f"{'states':<22}" + "".join(f"{size:>11,}" for size in SIZES) + "   growth")
    worst = 0
    for name, shape in SHAPES.items():
        runs = [partial(validate, contract(shape, size)) for size in SIZES]
        rounds = [[timeit.timeit(run, timer=process_time, number=1) for run in runs] for _ in range(ROUNDS)]
        times = list(map(min, zip(*rounds, strict=True)))
        each = [time / size for time, size in zip(times, SIZES, strict=True)]
        growth = max(each[1] / each[0], each[2] / each[1])
        worst = max(worst, growth)
        print(f"{name:<22}" + "".join(f"{time * 1000:>8.1f} ms" for time in times) + f"{growth:>8.2f}x")
    return worst <= MOST_GROWTH


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
