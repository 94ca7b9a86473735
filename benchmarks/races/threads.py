"""Time each race on 1, 2, 4, ... threads, up to the number of cores.

python -m benchmarks.races.threads [CASE ...]
"""

import functools
import sys

import joblib

from benchmarks.races.cases import CASES
from benchmarks.support.datasets import Missing
from benchmarks.support.timing import timed


def main(names):
    counts = [2**power for power in range(joblib.cpu_count().bit_length())]
    print("| race | 1 thread |", *(f"{count} |" for count in counts[1:]))
    for name in names or CASES:
        try:
            problem = CASES[name][0]()
        except Missing as missing:
            print(f"{name}: skipped. {missing}")
            continue
        alone, *others = (
            timed(functools.partial(problem.fit, n_threads=count))[0] for count in counts
        )
        gains = (f"{alone / seconds:.1f}x |" for seconds in others)
        print(f"| `{name}` | {alone:.3g} s |", *gains, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
