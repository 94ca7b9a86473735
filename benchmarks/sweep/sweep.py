"""Looks for slow corners among random problems, and prints those that miss their target.

python -m benchmarks.sweep.sweep solvers   `auto` certifies, within 2x of the best named solver
python -m benchmarks.sweep.sweep layouts   no dense layout is over 3x slower than the best one
python -m benchmarks.sweep.sweep rows      10x the rows costs at most 13x the time, 11x the memory
python -m benchmarks.sweep.sweep tiny      `solve` on 100 x 10 takes under 0.3 ms

`layouts` and `rows` go through `solve`, `path`, an estimator and `predict`.
"""

import argparse
import ctypes
import functools
import re
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

import fenchel
from benchmarks.sweep.cases import CLASSIFIERS, KINDS, SHAPES, Case, draw

BY_ROWS = (
    *("miso", "catalyst-miso", "qning-miso", "svrg", "catalyst-svrg", "qning-svrg", "acc-svrg"),
    *("slbfgs", "dual-cd", "softmax-newton"),
)
BY_COLUMNS = ("shotgun",)
EITHER = (
    "quasi-newton",
    "newton",
    "dual-newton",
    "cd",
    "multipliers",
    "interior-point",
    "ista",
    "fista",
    "qning-ista",
    "common-directions",
)
PATIENCE = 10.0  # seconds, after which a fit counts as not certified


class Finding(NamedTuple):
    what: str
    figure: float
    limit: float


@functools.cache
def larger_than_any_cache() -> Any:
    return np.ones(1 << 25)


class Stopwatch:
    def __init__(self, threads: int | None) -> None:
        self.threads = threads
        # One thread's own time is the same on a busy machine.
        self.clock = time.process_time if threads == 1 else time.perf_counter

    def best(self, job: Callable[[], Any], runs: int = 5, cold: bool = False) -> float:
        """`cold` empties the caches first, so that a matrix that fits there has no head start."""
        times: list[float] = []
        while len(times) < runs and sum(times) < 0.1:
            if cold:
                larger_than_any_cache().sum()
            start = self.clock()
            job()
            times.append(self.clock() - start)
        return min(times)

    def certified(self, case: Case, limit: float, **keywords: Any) -> tuple[float, Any]:
        """The time of a fit and its result. The time is infinite unless it certifies in `limit`."""
        fit = functools.partial(
            fenchel.solve, case.X, case.y, n_threads=self.threads, **case.keywords, **keywords
        )
        start = self.clock()
        result = fit(callback=lambda _: self.clock() - start > limit)
        seconds = self.clock() - start
        if not result.converged:
            return np.inf, result
        return (min(seconds, self.best(fit)) if seconds < 0.05 else seconds), result


def against_named_solvers(watch: Stopwatch, seed: int, index: int) -> Iterator[Finding]:
    case = draw(seed, index, (*SHAPES, *KINDS))
    auto, result = watch.certified(case, PATIENCE)
    what = f"{case.name} | {result.solver}, {result.epochs:.0f} epochs"
    if auto == np.inf:
        yield Finding(f"{what}, ends at a gap of {result.relative_gap:.0e}", np.inf, 2)
        return
    order = case.X.format if sp.issparse(case.X) else "dense"
    names = EITHER + BY_ROWS * (order != "csc") + BY_COLUMNS * (order != "csr")
    best, fastest = auto, result.solver
    for name in names:
        try:
            seconds, _ = watch.certified(case, min(best, auto / 2), solver=name)
        except ValueError:  # it does not take this problem
            continue
        best, fastest = min((best, fastest), (seconds, name))
    yield Finding(f"{what}, {1e3 * auto:.1f} ms against {fastest}", auto / best, 2)


def interfaces(case: Case, threads: int | None) -> dict[str, Callable[[], Any]]:
    X, y, keywords = case.X, case.y, case.keywords | {"n_threads": threads}
    result = fenchel.solve(X, y, **keywords)
    parameters = keywords.copy()
    weights = parameters.pop("sample_weight", None)
    if keywords["loss"] in CLASSIFIERS:
        estimator = fenchel.BinaryClassifier if y.dtype == bool else fenchel.MultiClassifier
    else:
        estimator = fenchel.Regression if y.ndim == 1 else fenchel.MultiVariateRegression
    jobs = {
        "solve": lambda: fenchel.solve(X, y, **keywords),
        "estimator": lambda: estimator(**parameters).fit(X, y, sample_weight=weights),
        "predict": lambda: result.predict(X),
    }
    if "lambd" in keywords:
        rest = {name: value for name, value in keywords.items() if name != "lambd"}
        steps = np.geomspace(10, 1, 5) ** (-1 if "ball" in keywords["penalty"] else 1)
        jobs["path"] = lambda: fenchel.path(X, y, lambds=keywords["lambd"] * steps, **rest)
    return jobs


def across_layouts(watch: Stopwatch, seed: int, index: int) -> Iterator[Finding]:
    case = draw(seed, index, ("tiny", "tall", "square", "wide"))
    if sp.issparse(case.X) or watch.certified(case, 1)[0] > 1:
        return
    by_rows, by_columns = (interfaces(case.laid_out(order), watch.threads) for order in "CF")
    for name in by_rows:
        c, f = watch.best(by_rows[name]), watch.best(by_columns[name])
        what = f"{case.name} | {name}: C {1e3 * c:.2f} ms, F {1e3 * f:.2f} ms"
        yield Finding(what, max(c / f, f / c), 3)


def extra_memory(job: Callable[[], Any]) -> int:
    """How far the job raises the resident memory, in kB. Linux with glibc only."""

    def status(field: str) -> int:
        return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    job()
    return status("VmHWM") - before


def with_more_rows(watch: Stopwatch, seed: int, index: int) -> Iterator[Finding]:
    small, large = (draw(seed, index, ("tall", "large sparse"), factor) for factor in (1, 10))
    if watch.certified(small, 0.1)[0] > 0.1:
        return
    few, many = interfaces(small, watch.threads), interfaces(large, watch.threads)
    for name in few:
        before, after = (watch.best(jobs[name], cold=True) for jobs in (few, many))
        what = f"{small.name} | {name}: {1e3 * before:.1f} ms, then {1e3 * after:.1f} ms"
        yield Finding(what, after / before, 13)
    # Under a megabyte, the allocator's own habits decide the figure.
    before, after = (max(extra_memory(jobs["solve"]), 1000) for jobs in (few, many))
    yield Finding(f"{small.name} | memory: {before} kB, then {after} kB", after / before, 11)


def tiny(watch: Stopwatch, seed: int, index: int) -> Iterator[Finding]:
    rng = np.random.default_rng([seed, index])
    X = rng.standard_normal((100, 10))
    y = X @ rng.standard_normal(10) + 2 * rng.standard_normal(100)
    loss, penalty = ("square", "logistic")[index % 2], ("l2", "l1")[index // 2 % 2]
    y = y if loss == "square" else y > 0
    seconds = watch.best(lambda: fenchel.solve(X, y, loss=loss, penalty=penalty), 50)
    yield Finding(f"{index}: {loss}, {penalty}, in ms", 1e3 * seconds, 0.3)


SWEEPS = {
    "solvers": against_named_solvers,
    "layouts": across_layouts,
    "rows": with_more_rows,
    "tiny": tiny,
}


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("sweep", choices=SWEEPS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cases", type=int, default=200)
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    watch = Stopwatch(arguments.threads)
    findings = []
    for index in range(arguments.cases):
        for finding in SWEEPS[arguments.sweep](watch, arguments.seed, index):
            findings.append(finding)
            if finding.figure > finding.limit:
                print(f"{finding.figure:6.2f}  {finding.what}", flush=True)
    misses = sum(finding.figure > finding.limit for finding in findings)
    middle = np.median([finding.figure / finding.limit for finding in findings])
    print(f"{misses} of {len(findings)} miss their target. The median is at {middle:.0%} of it.")
    sys.exit(misses > 0)


if __name__ == "__main__":
    main()
