"""Columns that depend on each other, exactly or nearly, and numbers at the ends of the range."""

import warnings
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from exact import minimiser
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

import fenchel

LAYOUTS = [np.array, np.asfortranarray, sp.csr_array, sp.csc_array]
fractions = np.vectorize(Fraction, otypes=[object])


def near_pair(seed, n, apart, effect):
    rng = np.random.default_rng(seed)
    a, z, noise = rng.normal(size=(3, n))
    return np.c_[a, a + apart * z, rng.normal(size=n)], effect * z + noise


def exact_excess(X, y, coef, intercept, lambd):
    residuals = fractions(X) @ fractions(coef) + Fraction(intercept) - fractions(y)
    ridge = Fraction(lambd) * (fractions(coef) ** 2).sum()
    return float(residuals @ residuals / len(y) + ridge) / 2


@pytest.mark.parametrize("seed", range(60))
def test_no_gap_is_below_the_true_error_on_nearly_equal_columns(seed):
    rng = np.random.default_rng(seed)
    X, y = near_pair(seed, 80, 10 ** rng.uniform(-14.3, -8), 10 ** rng.uniform(-3, 0))
    X, lambd = (X * 2.0**60, 1e-3) if seed % 2 else (X, 0.0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fit = fenchel.solve(X, y, lambd=lambd)
    best = minimiser(X, y, "square", 0, lambd, np.zeros(4))
    shift = float((fractions(y) - fractions(X) @ fractions(best)).mean())
    optimum = exact_excess(X, y, best, shift, lambd)
    assert exact_excess(X, y, fit.coef, fit.intercept, lambd) - optimum <= fit.gap
    naive = np.insert(np.linalg.lstsq(X[:, 1:] - X[:, 1:].mean(0), y)[0], 0, 0)
    shift = np.mean(y - X @ naive)
    proof = fenchel.certify(X, y, naive, shift, lambd=lambd)
    assert exact_excess(X, y, naive, shift, lambd) - optimum <= proof.gap


@pytest.mark.parametrize("loss", ["square", "absolute"])
def test_many_rows_do_not_hide_a_weak_effect(loss):
    X, y = near_pair(0, 200_000, 3e-12, 0.01)
    apart = np.c_[X[:, 0], (X[:, 1] - X[:, 0]) * 1e12, X[:, 2]]  # the same span, exactly
    optimum = fenchel.solve(apart, y, loss=loss, penalty="none").objective
    with pytest.warns(ConvergenceWarning):
        fit = fenchel.solve(X, y, loss=loss, penalty="none", max_epochs=12)
    assert fit.objective - optimum <= fit.gap


def test_columns_that_rounding_cannot_tell_apart_are_named():
    X, y = near_pair(1, 300, 1e-13, 0.3)
    frame = pd.DataFrame(X, columns=["start", "end", "other"])
    with pytest.warns(ConvergenceWarning, match="between 'start', 'end'\\..*raise alpha"):
        fenchel.Ridge(alpha=0).fit(frame, y)


@pytest.mark.parametrize("loss", ["square", "logistic"])
def test_powers_of_the_year_have_seven_digits(loss):
    rng = np.random.default_rng(2)
    year = rng.integers(1980, 2025, 200).astype(float)
    X, y = year[:, None] ** [1, 2, 3], np.sign(np.sin(year / 6) + rng.logistic(size=200))
    fit = fenchel.solve(X, y, loss=loss, penalty="none")
    assert_allclose(fit.coef, minimiser(X, y, loss, 0, 0, np.r_[fit.coef, fit.intercept]), 1e-7)


def test_coefficients_that_cancel_each_other_prove_nothing():
    rng = np.random.default_rng(3)
    X = np.eye(4)[rng.integers(4, size=100)]
    y = X @ [1, 2, 3, 4] + 0.1 * rng.normal(size=100)
    assert fenchel.certify(X, y, np.full(4, 1e16), -1e16, penalty="none").relative_gap > 0.5


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("loss", ["square", "poisson", "logistic", "absolute"])
def test_dependent_columns_get_the_shortest_coefficients(loss, layout):
    rng = np.random.default_rng(4)
    a, b = rng.normal(size=(2, 301))
    X = np.c_[a, 30 * a, b, a - b, np.eye(3)[np.arange(301) % 3], np.full(301, 7), np.zeros(301)]
    y = rng.poisson(np.exp(a / 2)) if loss == "poisson" else a + rng.normal(size=301)
    fit = fenchel.solve(layout(X), y > 0 if loss == "logistic" else y, loss=loss, penalty="none")
    centred = X - X.mean(0)
    assert_allclose(fit.coef, np.linalg.pinv(centred, 1e-10) @ centred @ fit.coef, atol=1e-9)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_year_beside_its_own_dummies_is_found_dependent(layout):
    rng = np.random.default_rng(8)
    year, month = rng.integers(9, size=200), rng.integers(12, size=200)
    X, y = np.c_[1980 + year, np.eye(9)[year], np.eye(12)[month]], rng.normal(size=200)
    right = np.linalg.lstsq(X - X.mean(0), y, 1e-10)[0]
    assert_allclose(fenchel.solve(layout(X), y, penalty="none").coef, right, atol=1e-7)


@pytest.mark.parametrize("solver", ["auto", "interior-point", "fista"])
def test_an_unpenalised_multinomial_has_no_common_shift(solver):
    rng = np.random.default_rng(9)
    X, y = rng.normal(size=(200, 3)), rng.integers(4, size=200)
    keywords = {"loss": "multiclass-logistic", "penalty": "none", "solver": solver}
    assert_allclose(
        fenchel.solve(X, y, init=np.ones((3, 4)), **keywords).coef.sum(1), 0, atol=1e-12
    )


@pytest.mark.parametrize(("n", "p"), [(30, 70), (40, 900)])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_wide_least_squares_is_the_shortest_exact_fit(layout, n, p):
    rng = np.random.default_rng(5)
    X, y = rng.normal(size=(n, p)) * np.geomspace(0.01, 100, p), rng.normal(size=n)
    right = X.std(0) * np.linalg.lstsq(X - X.mean(0), y, 1e-12)[0]
    coef = fenchel.solve(layout(X), y, penalty="none").coef
    assert_allclose(X.std(0) * coef, right, atol=1e-7 * abs(right).max())


@pytest.mark.parametrize("levels", [(3000, 8), (6000, 6000)], ids=["eliminated", "no factor fits"])
def test_large_factors_get_effects_that_sum_to_zero(levels):
    rng, n = np.random.default_rng(6), 40_000
    codes = [rng.permutation(n) % count for count in levels]
    X = sp.hstack([sp.csr_array((np.ones(n), (np.arange(n), code))) for code in codes], "csr")
    coef = fenchel.solve(X, X @ rng.random(sum(levels)) + rng.normal(size=n), penalty="none").coef
    assert_allclose([part.mean() for part in np.split(coef, levels[:1])], 0, atol=1e-7)


@pytest.mark.parametrize("layout", [np.array, sp.csr_array])
def test_numbers_whose_squares_underflow_are_refused_where_that_matters(layout):
    X, y = near_pair(7, 100, 1, 1)
    tiny = layout(X * [1, 1e-170, 1])
    for keywords in ({"standardize": True}, {"penalty": "none"}):
        with pytest.raises(ValueError, match="column 1 of X is too small"):
            fenchel.solve(tiny, y, **keywords)
    with pytest.raises(ValueError, match="y is too small"):
        fenchel.solve(layout(X), 1e-170 * y)
    assert_allclose(fenchel.solve(tiny, y).coef[::2], fenchel.solve(X[:, ::2], y).coef, rtol=1e-4)
