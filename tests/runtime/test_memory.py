"""On an X of 200 MB, peak memory grows by at most a quarter of X plus 100 bytes x (n + p)."""

import itertools
import multiprocessing

import numpy as np
import pandas as pd
import polars as pl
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


def growth_on_a_frame(kind):
    """Over what the rule allows for the frame's own size."""
    rng = np.random.default_rng(0)
    n = 200_000
    columns = {f"x{j}": rng.normal(size=n) for j in range(2 if kind == "sparse" else 126)}
    y = columns["x0"] + rng.normal(size=n) > 0
    if kind == "factors":
        for levels in (3, 50, 20_000):
            columns[f"f{levels}"] = pd.Categorical(rng.integers(levels, size=n))
    if kind == "sparse":
        matrix = sp.random_array((n, 2000), density=0.002, format="csc", random_state=rng)
        words = pd.DataFrame.sparse.from_spmatrix(matrix).add_prefix("word").fillna(0)
        columns |= words.astype(pd.SparseDtype(float, 0)).to_dict("series")
    X = pl.DataFrame(columns) if kind == "polars" else pd.DataFrame(columns, copy=False)
    size = X.estimated_size() if kind == "polars" else X.memory_usage().sum()
    JOBS["logistic"](X[:300], y[:300])
    return peak_growth(lambda: JOBS["logistic"](X, y)) / (max(size, 2e8) / 4 + 100 * n)


@pytest.mark.parametrize("kind", ["factors", "polars", "sparse"])
def test_a_frame_is_not_copied(kind):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(growth_on_a_frame, (kind,)) <= 1
