"""On an X of 200 MB, peak memory grows by at most a quarter of X plus 100 bytes x (n + p)."""

import itertools
import multiprocessing

import numpy as np
import pytest
import scipy.sparse as sp
from memory import allowance, bytes_of, needs_linux, peak_growth

import fenchel

pytestmark = needs_linux


def dense(rng, n, p, dtype=np.float64, order="C"):
    X = rng.standard_normal((n, p) if order == "C" else (p, n), dtype=dtype)
    X = X if order == "C" else X.T
    X += X[:, :1].copy() / 3  # correlated, so that curvature matrices are built
    return X


def sparse(rng, lines, length, kind):
    per_line = 17_000_000 // lines
    step = length // per_line
    indices = rng.integers(step, size=(lines, per_line), dtype=np.int32)
    indices += np.arange(per_line, dtype=np.int32) * step
    parts = (
        rng.random(indices.size) / 5,
        indices.ravel(),
        np.arange(lines + 1, dtype=np.int32) * per_line,
    )
    return kind(parts, shape=(lines, length) if kind is sp.csr_array else (length, lines))


MATRICES = {
    "tall": lambda rng: dense(rng, 500_000, 50),
    "square-float32": lambda rng: dense(rng, 36_000, 1400, np.float32),
    "square-fortran": lambda rng: dense(rng, 25_000, 1000, order="F"),
    "wide": lambda rng: dense(rng, 1000, 25_000),
    "csr": lambda rng: sparse(rng, 340_000, 50_000, sp.csr_array),
    "csc": lambda rng: sparse(rng, 500, 400_000, sp.csc_array),
}


def fit_and_predict(**keywords):
    return lambda X, y: fenchel.solve(X, y, **keywords).predict(X)


JOBS = {
    "logistic": fit_and_predict(loss="logistic", lambd=1e-3),
    "lasso": lambda X, y: fenchel.path(X, y, n_lambdas=4, lambda_min_ratio=0.03),
    "quantile": fit_and_predict(loss="absolute", lambd=0.1, tol=1e-3),
}


COMMON_DIRECTIONS = fit_and_predict(loss="logistic", solver="common-directions", tol=1e-12)


def growth_over_allowance(matrix, job):
    rng = np.random.default_rng(0)
    X = MATRICES[matrix](rng)
    scores = X @ rng.normal(size=X.shape[1]).astype(X.dtype)
    y = 1.0 * (scores - scores.mean() + scores.std() * rng.logistic(size=len(scores)) > 0)
    assert bytes_of(X) >= 2e8
    run = JOBS.get(job, COMMON_DIRECTIONS)
    run(rng.normal(size=(300, 100)), y[:300])  # loads code and BLAS buffers
    return peak_growth(lambda: run(X, y)) / allowance(X)


@pytest.mark.parametrize(
    ("matrix", "job"),
    [
        *itertools.product(MATRICES, JOBS),
        ("tall", "common-directions"),
        ("csr", "common-directions"),
    ],
)
def test_x_is_not_copied(matrix, job):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(growth_over_allowance, (matrix, job)) <= 1
