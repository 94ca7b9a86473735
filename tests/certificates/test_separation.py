"""Unpenalised fits in which some coefficients have no finite optimum."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from exact import minimiser
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris

import fenchel

LAYOUTS = [np.array, np.asfortranarray, sp.csr_array, sp.csc_array]


def claims(loss, empty, n=400, levels=10):
    """Two numbers and a factor whose first level is the reference. Some levels have no events."""
    rng = np.random.default_rng(0)
    level, numbers = np.arange(n) % levels, rng.normal(size=(n, 2))
    y = rng.poisson(np.exp(numbers @ [0.4, -0.3] - 0.3)) * ~np.isin(level, empty)
    X = np.c_[numbers, np.eye(levels)[level][:, 1:]]
    return X, y if loss == "poisson" else 2 * (y > 0) - 1, level


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("loss", ["poisson", "logistic"])
def test_levels_without_events_are_named_and_cost_nothing(loss, layout):
    X, y, level = claims(loss, [3, 7])
    with pytest.warns(UserWarning, match=r"separated by X\[:, 4\], X\[:, 8\]: "):
        fit = fenchel.solve(layout(X), y, loss=loss, penalty="none")
    assert fit.separated == (4, 8)
    rows, columns = ~np.isin(level, [3, 7]), np.setdiff1d(range(11), fit.separated)
    rest = X[rows][:, columns]
    right = minimiser(rest, y[rows], loss, 0, 0, np.r_[fit.coef[columns], fit.intercept])
    assert_allclose(fit.coef[columns], right, atol=1e-7)
    assert fit.epochs <= fenchel.solve(layout(rest), y[rows], loss=loss, penalty="none").epochs + 3


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("loss", ["poisson", "logistic"])
def test_a_reference_level_without_events_sends_the_whole_factor_away(loss, layout):
    X, y, level = claims(loss, [0])
    with pytest.warns(UserWarning, match="separated"):
        fit = fenchel.solve(layout(X), y, loss=loss, penalty="none")
    assert fit.separated == tuple(range(2, 11))
    rest = fenchel.solve(X[level > 0, :-1], y[level > 0], loss=loss, penalty="none")
    assert_allclose(fit.coef[:2], rest.coef[:2], atol=1e-7)
    assert fit.epochs < 20


def test_a_full_coding_names_only_the_empty_level():
    X, y, level = claims("poisson", [3])
    with pytest.warns(UserWarning, match="separated"):
        fit = fenchel.solve(np.c_[X, level == 0], y, loss="poisson", penalty="none")
    assert fit.separated == (4,)


def test_an_unpenalised_column_separates_beside_penalised_ones():
    X, y, _ = claims("logistic", [3])
    frame = pd.DataFrame(X[:, :5], columns=["age", "dose", "north", "south", "treated"])
    with pytest.warns(UserWarning, match="separated by 'treated':"):
        path = fenchel.path(frame, y, loss="logistic", penalty_factor=[1, 1, 1, 1, 0], n_lambdas=5)
    assert path.converged.all()


def test_a_bound_keeps_an_empty_level_finite():
    X, y, _ = claims("poisson", [3])
    fit = fenchel.solve(X, y, loss="poisson", penalty="none", bounds=(-5, np.inf))
    assert (fit.coef[4], fit.separated) == (-5, ())


def test_one_class_that_is_separable_leaves_the_others_their_digits():
    X, y = load_iris(return_X_y=True)
    with pytest.warns(UserWarning, match="separated.*use a penalty"):
        model = fenchel.LogisticRegression(C=np.inf).fit(X, y)
    two = fenchel.solve(X[y > 0], y[y > 0], loss="logistic", penalty="none")
    assert_allclose(model.coef_[2] - model.coef_[1], two.coef, rtol=1e-6)
