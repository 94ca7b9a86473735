"""What the benchmarks share: a stopwatch, and where their pictures go."""

import statistics
import time
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parents[2] / "docs"


def timed(fit, repeat_for_s=1.0):
    """(median seconds, result) over as many runs as fit in the time, and at least one."""
    times = []
    while sum(times) < repeat_for_s and len(times) < 15:
        start = time.perf_counter()
        result = fit()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def save(figure, name):
    figure.savefig(DOCS / f"{name}.png", dpi=90, bbox_inches="tight")
    plt.close(figure)
