"""Fits across a network: a scheduler and four workers, each in a network namespace of its own.

python -m benchmarks.backends.network delay      the same fits under several delays
python -m benchmarks.backends.network partition  cuts the network at a fit's third check

It needs Linux, iproute2 and the right to make namespaces. Dask keeps its default time limits.
"""

import contextlib
import logging
import statistics
import subprocess
import sys
import threading
import time

import dask.array as da
import numpy as np
from distributed import Client, wait

import fenchel
from benchmarks.backends import hosts

WORKERS = 4
HEAD = 0  # the host of the client and the scheduler; the workers are 1 to 4
ROWS, COLUMNS = 200_000, 50
PARTITION_DELAY_S = 0.001


@contextlib.contextmanager
def cluster(prefix):
    def start(host, *arguments):
        command = [*hosts.on(prefix, host), sys.executable, "-m", "dask", *arguments]
        local = ["--host", hosts.address(host), "--no-dashboard"]
        process = stack.enter_context(subprocess.Popen(command + local, stderr=subprocess.DEVNULL))
        stack.callback(process.kill)

    scheduler = f"tcp://{hosts.address(HEAD)}:8786"
    with contextlib.ExitStack() as stack:
        start(HEAD, "scheduler")
        for host in range(1, WORKERS + 1):
            start(host, "worker", scheduler, "--no-nanny", "--nthreads=1", "--memory-limit=2GiB")
        client = stack.enter_context(Client(scheduler, timeout=120))
        client.wait_for_workers(WORKERS, timeout=120)
        yield client


def block(index):
    rng = np.random.default_rng(index)
    shape = (ROWS // WORKERS, COLUMNS)
    return rng.normal(size=shape) + rng.normal(size=(shape[0], 1))


def data(client):
    """A block on each worker, which Dask can compute again on another."""
    blocks = [
        client.submit(block, index, workers=[worker], allow_other_workers=True)
        for index, worker in enumerate(sorted(client.nthreads()))
    ]
    wait(blocks)
    graph = {("X", index, 0): future for index, future in enumerate(blocks)}
    X = da.Array(graph, "X", ((ROWS // WORKERS,) * WORKERS, (COLUMNS,)), float)
    rng = np.random.default_rng(0)
    scores = np.vstack([block(index) for index in range(WORKERS)]) @ rng.normal(size=COLUMNS)
    return X, scores / 4 + rng.logistic(size=ROWS) > 0


def delay(prefix, configure):
    configure(0)
    print("| solver | delay each way | rounds | sent | time | same bits |")
    with cluster(prefix) as client:
        X, y = data(client)
        for solver in ("auto", "cocoa"):
            configure(0)
            first = fenchel.solve(X, y, loss="logistic", solver=solver)
            for milliseconds in (0, 1, 10, 50):
                configure(milliseconds / 1000)
                times = []
                for _ in range(3):
                    start = time.perf_counter()
                    fit = fenchel.solve(X, y, loss="logistic", solver=solver)
                    times.append(time.perf_counter() - start)
                assert fit.converged
                print(
                    f"| {solver} | {milliseconds} ms | {fit.traffic.rounds} | "
                    f"{fit.traffic.bytes_sent / 1e3:.0f} kB | {statistics.median(times):.2f} s | "
                    f"{np.array_equal(fit.coef, first.coef)} |",
                    flush=True,
                )


def apart(group):
    return [(a, b) for a in group for b in range(WORKERS + 1) if b not in group]


# The pairs of hosts that are cut apart, and for how many seconds.
PARTITIONS = {
    "one worker, for 5 s": (apart([2]), 5),
    "one worker, for good": (apart([2]), None),
    "two workers together, for good": (apart([1, 2]), None),
    "two workers from each other only": ([(1, 2)], None),
    "all the workers, for good": (apart([HEAD]), None),
}


def fit_through(X, y, configure, cuts, seconds):
    whole = fenchel.solve(X, y, loss="logistic")
    checks = []

    def cut_at_third_check(_):
        checks.append(time.perf_counter())
        if len(checks) == 3:
            configure(PARTITION_DELAY_S, cuts)
            if seconds:
                threading.Timer(seconds, configure, [PARTITION_DELAY_S]).start()

    try:
        fit = fenchel.solve(X, y, loss="logistic", check_every=1, callback=cut_at_third_check)
    except OSError as error:
        outcome = f"{type(error).__name__}: {error}"
    else:
        assert abs(fit.objective - whole.objective) <= max(fit.gap, whole.gap)
        outcome = f"relative gap {fit.relative_gap:.0e}, {fit.traffic}"
    return f"{time.perf_counter() - checks[2]:.0f} s | {outcome}"


def partition(prefix, configure):
    print("| cut off | the fit ends after | outcome |")
    for name, (cuts, seconds) in PARTITIONS.items():
        configure(PARTITION_DELAY_S)
        with cluster(prefix) as client:
            print(
                f"| {name} | {fit_through(*data(client), configure, cuts, seconds)} |", flush=True
            )


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in ("delay", "partition"):
        sys.exit(__doc__)
    if len(sys.argv) == 2:  # the client has to be inside the network too
        with hosts.namespaces(WORKERS + 1) as prefix:
            again = [sys.executable, "-m", __spec__.name, sys.argv[1], prefix]
            subprocess.run([*hosts.on(prefix, HEAD), *again], check=True)
    else:
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        with hosts.switch(sys.argv[2], WORKERS + 1) as configure:
            {"delay": delay, "partition": partition}[sys.argv[1]](sys.argv[2], configure)
