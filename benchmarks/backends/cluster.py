"""Fits on a Dask cluster of this machine's cores.

python -m benchmarks.backends.cluster race     against the in-memory fit, and dask-glm from pip
python -m benchmarks.backends.cluster traffic  rounds and bytes for 2 to 64 partitions
python -m benchmarks.backends.cluster clicks   criteo's problem at a tenth of its size
"""

import functools
import logging
import os
import sys
import time
import warnings
from itertools import pairwise
from unittest import mock

import dask.array as da
import numpy as np
import scipy.optimize
from distributed import Client, wait

import fenchel
from benchmarks.support import datasets
from benchmarks.support.timing import timed

ACCURACY = 1e-6
PEER_LIMIT_S = 10
CORES = len(os.sched_getaffinity(0))


def local_cluster(workers, processes=True):
    return Client(
        n_workers=workers,
        threads_per_worker=1,
        processes=processes,
        memory_limit=None,
        host="127.0.0.1",
        protocol="tcp",
        dashboard_address=None,
        silence_logs=logging.ERROR,
    )


def deal(client, array, blocks, axis=0):
    """Equal blocks, to the workers in turn."""
    workers, parts = sorted(client.nthreads()), []
    cuts = np.linspace(0, array.shape[axis], blocks + 1).astype(int)
    for i, (first, end) in enumerate(pairwise(cuts)):
        part = array[:, first:end] if axis else array[first:end]
        future = client.scatter(part, workers[i % len(workers)], hash=False, direct=True)
        parts.append(da.from_delayed(future, part.shape, meta=np.empty(0, array.dtype)))
    whole = da.concatenate(parts, axis).persist()
    wait(whole)
    return whole


def gaussian(n=1_000_000, p=50):
    """Uncorrelated columns of one size: the best case for a solver without a preconditioner."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p))
    return X, datasets.noisy_labels(X @ rng.normal(size=p), 1.0, rng)


def lbfgs_seconds(fit, is_accurate):
    """Up to the first iterate that is accurate enough, with the clock stopped for that test."""
    start, reached = time.perf_counter(), []

    def watch(coef):
        nonlocal start
        now = time.perf_counter()
        if is_accurate(coef):
            reached.append(now - start)
        if reached or now - start > PEER_LIMIT_S:
            raise StopIteration
        start += time.perf_counter() - now

    watched = functools.partial(scipy.optimize.fmin_l_bfgs_b, callback=watch, factr=0)
    with mock.patch("dask_glm.algorithms.fmin_l_bfgs_b", watched):
        fit(max_iter=10_000, tol=0)
    return reached[0] if reached else np.inf


def least_seconds(fit, is_accurate):
    """Of the first run that is accurate enough, as the limit on iterations grows by a third."""
    iterations = 1
    while True:
        start = time.perf_counter()
        coef = fit(max_iter=iterations)
        seconds = time.perf_counter() - start
        if is_accurate(coef):
            return seconds
        if seconds > PEER_LIMIT_S:
            return np.inf
        iterations += 1 + iterations // 3


def race_one(client, name, X, y, penalty, peers):
    """dask-glm would penalise an intercept, so there is none."""
    from dask_glm import algorithms

    ridge = 1 / len(y) if penalty == "l2" else 0
    fit = functools.partial(fenchel.solve, loss="logistic", penalty=penalty, fit_intercept=False)
    optimum = fit(X, y, tol=1e-11).objective

    errors = []

    def is_accurate(coef):
        objective = np.logaddexp(0, -y * (X @ coef)).mean() + ridge / 2 * coef @ coef
        errors.append(objective / optimum - 1)
        return errors[-1] <= ACCURACY

    local, _ = timed(lambda: fit(X, y), 2)
    # Each gets the better of one block for each worker and four.
    ours, theirs = np.inf, {}
    for blocks in (CORES, 4 * CORES):
        rows, labels = deal(client, X, blocks), deal(client, 1.0 * (y > 0), blocks)
        seconds, result = timed(functools.partial(fit, rows, labels), 2)
        assert is_accurate(result.coef)
        ours = min(ours, seconds)
        for peer in peers:
            options = {"regularizer": "l2" if ridge else None, "lamduh": 1.0, "normalize": False}
            run = functools.partial(getattr(algorithms, peer), rows, labels, **options)
            seconds = (lbfgs_seconds if peer == "lbfgs" else least_seconds)(run, is_accurate)
            if seconds == np.inf:
                print(f"  {peer}, {blocks} blocks: {errors[-1]:.0e} above the optimum at the limit")
            theirs[peer] = min(theirs.get(peer, np.inf), seconds)
    best = min(*theirs.values(), PEER_LIMIT_S)
    print(
        f"{name}, {penalty}: in memory {local:.2f} s, Dask {ours:.2f} s ({ours / local:.2f}x); "
        + ", ".join(f"{peer} {seconds:.2f} s" for peer, seconds in theirs.items())
        + f" ({'over ' * (best == PEER_LIMIT_S)}{best / ours:.1f}x)",
        flush=True,
    )


RACES = {
    "gaussian": (gaussian, "l2", ["lbfgs", "admm"]),
    "gaussian-unpenalised": (gaussian, "none", ["lbfgs", "newton"]),
    "tall": (datasets.tall, "l2", ["lbfgs"]),
    "correlated": (lambda: datasets.correlated(200_000, 500, dtype=np.float64), "l2", ["lbfgs"]),
}


def race(*names):
    with local_cluster(CORES) as client:
        for name in names or RACES:
            make, penalty, peers = RACES[name]
            race_one(client, name, *make(), penalty, peers)


def as_for_criteo(n):
    """The problem and the tolerance of Cyanure's paper."""
    return {"loss": "logistic", "lambd": 0.1 / n, "fit_intercept": False, "tol": 1e-3}


def report(label, result):
    sent = result.traffic
    print(
        f"{label}, {sent.workers} workers, {result.solver}: {result.epochs:.0f} epochs, "
        f"{sent.rounds} rounds, {sent.bytes_sent / 1e6:.1f} MB, gap {result.relative_gap:.1e}",
        flush=True,
    )


def traffic():
    """Nothing is timed, so the workers are threads of this process."""
    X, y = datasets.clicks(46_000, 1_000)
    wide, target = datasets.genes(500, 20_000)
    for workers in (2, 4, 8, 16, 32, 64):
        with local_cluster(workers, processes=False) as client:
            rows = deal(client, X, workers)
            for solver in ("auto", "cocoa"):
                keywords = as_for_criteo(len(y)) | {"solver": solver, "max_epochs": 1000}
                report("rows", fenchel.solve(rows, y, **keywords))
            columns = deal(client, wide, workers, axis=1)
            report("columns", fenchel.solve(columns, target, penalty="l1", lambd=0.05, tol=1e-3))


def clicks():
    with local_cluster(CORES) as client:
        for n, p in ((4_584_000, 100_000), (2_000_000, 1_000_000)):
            X, y = datasets.clicks(n, p)
            X = X.astype(np.float32)
            rows, labels = deal(client, X, 4 * CORES), deal(client, y, 4 * CORES)
            seconds, result = timed(
                functools.partial(fenchel.solve, rows, labels, **as_for_criteo(n))
            )
            report(f"{n} x {p}, {X.nnz} entries, {seconds:.1f} s", result)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.ERROR)  # workers complain as their cluster closes
    {"race": race, "traffic": traffic, "clicks": clicks}[sys.argv[1]](*sys.argv[2:])
