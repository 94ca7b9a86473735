"""Matrix completion: LowRankModel against cmfrec's alternating least squares.

python -m benchmarks.models.low_rank [CASE ...]

Both minimise the squared error on centred ratings plus ridges, from the same COO matrix, on 2
threads or on OMP_NUM_THREADS.
"""

import os
import sys
import time
import warnings
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from cmfrec import CMF
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from benchmarks.support.datasets import Missing, stored
from benchmarks.support.timing import timed
from fenchel import LowRankModel

THREADS = int(os.environ.get("OMP_NUM_THREADS", 2))


def generated(m=100_000, n=20_000, entries=11_111_111, rank=20):
    """Ratings of a decaying spectrum plus noise. Rows and columns vary in popularity."""
    rng = np.random.default_rng(0)
    rows, columns = (
        rng.choice(size, 13 * entries // 12, p=(w := rng.lognormal(sigma=1, size=size)) / w.sum())
        for size in (m, n)
    )
    cells = np.sort(rows * n + columns)
    cells = cells[np.diff(cells, prepend=-1) > 0]
    rows, columns = np.divmod(cells[rng.permutation(len(cells)) < entries], n)
    X = rng.normal(size=(m, rank)) * 0.6 / np.sqrt(np.arange(1, rank + 1))
    values = products(X, rng.normal(size=(rank, n)), rows, columns) + rng.normal(0, 0.5, entries)
    return sp.coo_array((values, (rows.astype(np.int32), columns.astype(np.int32))), shape=(m, n))


def insteval():
    return stored("insteval")[0].tocoo()


class Case(NamedTuple):
    load: object
    rank: int
    strength: float  # lambda_x and lambda_y


CASES = {
    "insteval": Case(insteval, 10, 30),
    "insteval-50": Case(insteval, 50, 30),
    "generated": Case(generated, 20, 15),
}


def split(A):
    """A tenth of the entries is held out. Both parts lose the mean of the rest."""
    held = np.random.default_rng(0).permutation(A.nnz) < A.nnz // 10
    values = A.data - A.data[~held].mean()
    return (sp.coo_array((values[k], (A.row[k], A.col[k])), shape=A.shape) for k in (~held, held))


def products(X, Y, rows, columns):
    """(X Y)[rows, columns] in double precision."""
    X, Y = np.array(X, float, order="C"), np.array(Y.T, float, order="C")
    blocks = (slice(start, start + 4096) for start in range(0, len(rows), 4096))
    return np.concatenate([np.vecdot(X.take(rows[b], 0), Y.take(columns[b], 0)) for b in blocks])


def squared_error(A, X, Y):
    return np.sum((A.data - products(X, Y, A.row, A.col)) ** 2)


def root_mean_square(A, X, Y):
    return np.sqrt(squared_error(A, X, Y) / A.nnz)


def objective(A, case, X, Y):
    squares = sum(np.square(factor, dtype=float).sum() for factor in (X, Y))
    return squared_error(A, X, Y) + case.strength / 2 * squares


def theirs(A, case, sweeps, **settings):
    """It takes COO, and sorts that by rows and by columns itself."""
    model = CMF(
        k=case.rank,
        lambda_=case.strength / 2,
        niter=sweeps,
        user_bias=False,
        item_bias=False,
        center=False,
        precompute_for_predictions=False,
        nthreads=THREADS,
        verbose=False,
        **settings,
    ).fit(sp.coo_matrix(A))
    return model.A_, model.B_.T


def ours(A, case, **settings):
    strengths = {"lambda_x": case.strength, "lambda_y": case.strength}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return LowRankModel(case.rank, n_jobs=THREADS, **strengths, **settings).fit(A)


# cmfrec's default is the first: single precision, and conjugate gradients until the last sweep.
THEIR_RUNS = [
    ("default", 10, {}),
    ("CG alone", 5, {"finalize_chol": False}),
    ("Cholesky", 5, {"use_cg": False}),
    ("default", 50, {}),
]


def spare_cmfrec_its_overheads():
    """It has threadpoolctl search for BLAS six times a sweep, which can outlast the sweep."""
    found = ThreadpoolController()
    found.limit(limits=1, user_api="blas")
    ThreadpoolController._load_libraries = lambda self: self.lib_controllers.extend(
        found.lib_controllers
    )


def race(name, case):
    train, test = split(case.load())
    start = time.perf_counter()
    full = ours(train, case)
    print(
        f"{name}: {train.nnz:,} entries, rank {case.rank}. To tol: {full.n_iter_} sweeps, "
        f"{time.perf_counter() - start:.3g} s, objective {full.objective_:.7g}, held-out error "
        f"{root_mean_square(test, full.X_, full.Y_):.4f} "
        f"(the mean's: {np.sqrt(np.mean(test.data**2)):.4f}), "
        f"relative gap {full.relative_gap_:.1e}"
    )
    print("| cmfrec | sweeps | above | time | error | fenchel's sweeps | time | error | ratio |")
    for label, sweeps, settings in THEIR_RUNS[: 3 if train.nnz > 1e6 else None]:
        their_time, factors = timed(partial(theirs, train, case, sweeps, **settings))
        line = objective(train, case, *factors)
        needed = int(np.searchsorted(-full.history_, -line))
        our_time, model = timed(partial(ours, train, case, max_iters=needed))
        reached = objective(train, case, model.X_, model.Y_) <= line
        print(
            f"| {label} | {sweeps} | {line / full.objective_ - 1:.1e} | {their_time:.3g} s "
            f"| {root_mean_square(test, *factors):.4f} | {needed} | {our_time:.3g} s "
            f"| {root_mean_square(test, model.X_, model.Y_):.4f} "
            f"| {f'{their_time / our_time:.1f}' if reached else 'not reached'} |",
            flush=True,
        )


if __name__ == "__main__":
    spare_cmfrec_its_overheads()
    for name in sys.argv[1:] or CASES:
        try:
            race(name, CASES[name])
        except Missing as missing:
            print(f"{name} is skipped: {missing}")
