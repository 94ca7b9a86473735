"""X as a SciPy LinearOperator."""

import subprocess
import sys

import backend_cases as shared
import numpy as np
import pytest
import scipy.sparse as sp
from cases import problem
from scipy import fft
from scipy.sparse.linalg import LinearOperator, aslinearoperator

import fenchel

RIDGE = problem("logistic", "l2")
X, y = RIDGE.X, RIDGE.y


def operator(matvec=X.dot, rmatvec=X.T.dot):
    return LinearOperator(X.shape, matvec, rmatvec, dtype=float)


@pytest.mark.parametrize("case", shared.spread(0, 1))
def test_against_cvxpy(case):
    q = problem(*case)
    if q.keywords.get("standardize"):
        with pytest.raises(ValueError, match=r"standardize needs.*penalty_factor"):
            fenchel.solve(aslinearoperator(q.X), q.y, **q.keywords)
        return
    shared.check(q, aslinearoperator(q.X))
    shared.check_early(q, aslinearoperator(q.X))


@pytest.mark.parametrize("name", shared.LARGER)
def test_against_the_matrix(name):
    shared.check_larger(name, aslinearoperator)


@pytest.mark.parametrize("solver", [*shared.BATCH_SOLVERS, "common-directions"])
def test_batch_solvers(solver):
    shared.check(RIDGE, operator(), solver=solver)


def test_other_entry_points():
    shared.check_other_entry_points(aslinearoperator)


def test_a_transform_too_large_to_store_takes_few_products():
    """Under an orthonormal transform the lasso is soft thresholding."""
    n, products = 2**17, []
    signal = np.random.default_rng(0).normal(size=n)

    def counted(transform):
        return lambda x: products.append(1) or transform(x, norm="ortho")

    cosines = LinearOperator((n, n), counted(fft.idct), counted(fft.dct), dtype=float)
    fit = fenchel.solve(cosines, signal, penalty="l1", lambd=2 / n, fit_intercept=False, tol=1e-12)
    exact = fft.dct(signal, norm="ortho")
    np.testing.assert_allclose(fit.coef, exact - np.clip(exact, -2, 2), atol=1e-4)
    assert len(products) < 100


def test_columns_of_very_different_size():
    scaled = X * 10.0 ** np.arange(-4, 4) + 100 * np.eye(8)[7]
    fit = fenchel.solve(aslinearoperator(scaled), y, loss="logistic", penalty="none")
    shared.assert_same_optimum(fit, fenchel.solve(scaled, y, loss="logistic", penalty="none"))


def test_no_column_of_differences_is_taken_for_an_empty_one():
    """Standard deviations are estimated from a few random probes, and there are many columns."""
    p = 300_000
    X = sp.csc_array(sp.kron(sp.eye_array(p), [[1.0], [-1.0]]))
    y = np.tile([1.0, -1.0], p)
    result = fenchel.solve(aslinearoperator(X), y, lambd=1e-12, fit_intercept=False)
    np.testing.assert_allclose(result.coef, 1, atol=1e-3)


def test_an_operator_may_overwrite_its_argument_and_reuse_its_result():
    out = np.empty(len(X))

    def careless(w):
        np.dot(X, w, out=out)
        w[:] = np.nan
        return out

    q = problem("multiclass", "l2")
    fit = fenchel.solve(operator(careless), q.y, **q.keywords)
    shared.assert_same_optimum(fit, fenchel.solve(X, q.y, **q.keywords))


@pytest.mark.parametrize("error", [KeyboardInterrupt(), LookupError("the user's own")])
def test_exceptions_reach_the_caller_intact(error):
    calls = iter(range(3))

    def failing(w):
        if next(calls, None) is None:
            raise error
        return X @ w

    with pytest.raises(type(error)) as caught:
        fenchel.solve(operator(failing), y, loss="logistic")
    assert caught.value is error


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (operator(rmatvec=None), "give the LinearOperator an rmatvec"),
        (operator(rmatvec=lambda u: 1.001 * u @ X), "not each other's transposes"),
        (operator(lambda w: X @ w + 1), "not each other's transposes"),
        (operator(lambda w: X @ w.astype(np.float32)), "compute in float64"),
        (operator(lambda w: (X @ w).astype(np.float32)), "dtype float32"),
        (aslinearoperator(1j * X), "dtype complex128"),
        (aslinearoperator(np.where(X > 3, np.nan, X)), "NaN"),
        (aslinearoperator(X[1:]), "y has 90 rows, but X has 89"),
    ],
)
def test_operators_that_would_give_a_false_gap_are_refused(bad, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fenchel.solve(bad, y)


@pytest.mark.parametrize("solver", ["miso", "svrg", "slbfgs", "shotgun", "cocoa"])
def test_other_solvers_say_what_would_work(solver):
    with pytest.raises(ValueError, match=f"solver '{solver}'.*solver 'auto' takes this problem"):
        fenchel.solve(operator(), y, solver=solver)


def test_a_fit_imports_neither_torch_nor_dask():
    script = """
import sys, fenchel
fenchel.Lasso().fit([[0.0], [1.0]], [0.0, 1.0]).predict([[2.0]])
assert not {"torch", "dask", "distributed"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
