"""X is read where it lies, in any layout, and is never changed."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from cases import TARGETS, draw
from reference import Problem
from sparse_forms import stored_twice, with_indices

import fenchel

LAYOUTS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "csr32": lambda X: with_indices(sp.csr_array(X), np.int32),
    "csr64": lambda X: with_indices(sp.csr_array(X), np.int64),
    "csc32": lambda X: with_indices(sp.csc_matrix(X), np.int32),
    "csc64": lambda X: with_indices(sp.csc_matrix(X), np.int64),
}
TWELVE = list(itertools.product(LAYOUTS, (np.float32, np.float64)))


def mapped(X, folder):
    """The same matrix on read-only files, where a write would crash."""

    def on_disk(name, array):
        np.save(folder / f"{name}.npy", array)
        return np.load(folder / f"{name}.npy", mmap_mode="r")

    if not sp.issparse(X):
        return on_disk("X", X)
    for name in ("data", "indices", "indptr"):
        setattr(X, name, on_disk(name, getattr(X, name)))
    return X


@pytest.mark.parametrize(("layout", "dtype"), TWELVE)
@pytest.mark.parametrize(
    ("target", "keywords"),
    [
        ("logistic", {}),
        ("multiclass", {"penalty": "l1l2", "lambd": 0.02}),
        ("square", {"penalty": "l1", "lambd": 0.05}),
        ("hinge", {"lambd": 0.01}),
        ("poisson", {"penalty": "none"}),
        ("sqhinge", {"solver": "miso", "lambd": 0.1}),
    ],
)
def test_every_layout_gives_the_same_fit(layout, dtype, target, keywords, tmp_path):
    """Large enough for two threads, blocks of rows, sampled curvature and working sets."""
    X, y = draw(target, np.random.default_rng(1), n=5003, p=67, density=0.3)
    X = X.astype(np.float32).astype(float)
    keywords = {"loss": target.replace("multiclass", "multiclass-logistic")} | keywords
    expected = fenchel.solve(X, y, n_threads=1, **keywords)
    stored = mapped(LAYOUTS[layout](X.astype(dtype)), tmp_path)
    result = fenchel.solve(stored, y, n_threads=2, **keywords)
    assert result.converged
    assert result.coef.dtype == np.float64
    assert result.objective == pytest.approx(
        Problem(X, y, keywords).objective(result.coef, result.intercept), rel=1e-12
    )
    assert -expected.gap <= result.objective - expected.objective <= result.gap
    np.testing.assert_allclose(
        result.decision_function(stored), X @ result.coef + result.intercept, atol=1e-12
    )


def shuffled_within_rows(X):
    X = sp.csr_array(X)
    order = np.concatenate([np.arange(a, b)[::-1] for a, b in itertools.pairwise(X.indptr)])
    return sp.csr_array((X.data[order], X.indices[order], X.indptr), shape=X.shape)


CONTAINERS = {
    "list": np.ndarray.tolist,
    "int64": lambda X: X.astype(np.int64),
    "int8": lambda X: X.astype(np.int8),
    "float16": lambda X: X.astype(np.float16),
    "object": lambda X: X.astype(object),
    "big-endian": lambda X: X.astype(">f8"),
    "some columns": lambda X: np.hstack([X, X])[:, : X.shape[1]],
    "every other row": lambda X: np.repeat(X, 2, axis=0)[::2],
    "every other column": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed rows": lambda X: X[::-1].copy()[::-1],
    "reversed columns": lambda X: np.asfortranarray(X[:, ::-1])[:, ::-1],
    "pandas": pd.DataFrame,
    "pandas nullable": lambda X: pd.DataFrame(X).astype("Int64"),
    "pandas sparse": lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
    "polars": pl.DataFrame,
    "coo": sp.coo_array,
    "lil": sp.lil_matrix,
    "bsr": sp.bsr_array,
    "sparse integers": lambda X: sp.csr_array(X.astype(np.int16)),
    "unsorted": shuffled_within_rows,
    "duplicates": lambda X: stored_twice(sp.csc_array(X)),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_any_container_gives_the_answer_of_clean_data(container):
    X, y = draw("square", np.random.default_rng(2), n=300, p=40, density=0.15)
    X = np.round(3 * X)
    held = CONTAINERS[container](X)
    centred = X - X.mean(0)
    coef = np.linalg.solve(centred.T @ centred + np.eye(40), centred.T @ y)
    result = fenchel.solve(held, y, tol=1e-12)
    np.testing.assert_allclose(result.coef, coef, atol=1e-8)
    np.testing.assert_allclose(result.predict(held), centred @ coef + y.mean(), atol=1e-7)


def test_duplicates_are_summed_in_a_copy():
    X, y = draw("square", np.random.default_rng(3))
    twice = stored_twice(sp.csc_array(X))
    before = twice.data.copy()
    fenchel.solve(twice, y)
    np.testing.assert_array_equal(twice.data, before)


@pytest.mark.parametrize(
    "names",
    [(0, 1), (-7, 40), ("no", "yes"), (False, True), (0.25, 0.5), (2**60, 2**60 + 1)],
    ids=str,
)
def test_labels_are_only_names(names):
    X, y = draw("logistic", np.random.default_rng(4))
    names = np.array(names)
    result = fenchel.solve(X, names[y], loss="logistic")
    np.testing.assert_array_equal(result.coef, fenchel.solve(X, 2.0 * y - 1, loss="logistic").coef)
    np.testing.assert_array_equal(result.classes, names, strict=True)
    np.testing.assert_array_equal(
        result.predict(X), names[1 * (X @ result.coef + result.intercept > 0)]
    )


@pytest.mark.parametrize(("layout", "dtype"), TWELVE[:4])
@pytest.mark.parametrize("outputs", [1, 3, 5])
def test_dense_lines_of_every_length_around_a_vector_register(layout, dtype, outputs):
    rng = np.random.default_rng(0)
    for p in range(1, 42):
        X = LAYOUTS[layout](rng.normal(size=(p + 3, p)).astype(dtype))
        y = rng.normal(size=(p + 3, outputs))
        fit = fenchel.solve(X, y, lambd=1, fit_intercept=False, tol=1e-13)
        wide = X.astype(float)
        exact = np.linalg.solve(wide.T @ wide + len(X) * np.eye(p), wide.T @ y)
        np.testing.assert_allclose(fit.coef, exact, atol=1e-6)
        np.testing.assert_allclose(fit.predict(X), wide @ fit.coef, atol=1e-12)


@pytest.mark.parametrize("layout", ["C", "F", "csr32", "csc32"])
@pytest.mark.parametrize("keywords", [{"penalty": "l2"}, {"penalty": "l1", "lambd": 0.003}])
@pytest.mark.parametrize("target", ["logistic", "multivariate", "quantile"])
def test_a_long_run_of_rows_without_weight_counts_for_nothing(target, keywords, layout):
    X, y = draw(target, np.random.default_rng(1), n=6000, p=60, density=0.2)
    kept = (np.arange(6000) < 700) | (np.arange(6000) > 5100)
    keywords = keywords | {"loss": TARGETS[target][0]}
    fit = fenchel.solve(LAYOUTS[layout](X), y, sample_weight=kept, **keywords)
    other = fenchel.solve(X[kept], y[kept], **keywords)
    assert -other.gap - 1e-12 <= fit.objective - other.objective <= fit.gap + 1e-12


@pytest.mark.parametrize("layout", ["F", "csr32", "csc32"])
def test_a_sampled_hessian_is_as_good_in_every_layout(layout):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 3))
    y = X[:, 0] + rng.logistic(size=5000) > 0
    X[:, 0] += 2020  # so that a sampled row which came out as zeros would be a wild outlier
    by_rows, other = (
        fenchel.solve(A, y, loss="logistic", solver="quasi-newton") for A in (X, LAYOUTS[layout](X))
    )
    assert other.epochs <= by_rows.epochs + 2
    assert -by_rows.gap <= other.objective - by_rows.objective <= other.gap


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_result_refuses_a_frame_whose_columns_have_moved(frame):
    X, y = draw("square", np.random.default_rng(2), p=3)
    table = frame(dict(zip("abc", X.T, strict=True)))
    search = fenchel.cross_validate_path(table, y, n_lambdas=3)
    for result in (fenchel.solve(table, y), fenchel.path(table, y), search.path, search.best):
        np.testing.assert_allclose(result.predict(table), result.predict(X))
        with pytest.raises(ValueError, match="columns of X differ"):
            result.predict(table[["c", "b", "a"]])


@pytest.mark.parametrize("fill", [0.0, 1.0, np.nan])
def test_a_sparse_frame_means_its_values_whatever_it_leaves_out(fill):
    X, y = draw("square", np.random.default_rng(3))
    table = pd.DataFrame(X.round()).astype(pd.SparseDtype(float, fill))
    for fit in (fenchel.solve(table, y).coef, fenchel.Regression().fit(table, y).coef_):
        np.testing.assert_allclose(fit, fenchel.solve(X.round(), y).coef, atol=1e-6)
