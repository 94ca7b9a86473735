"""HuberRegressor's gap is for the coefficients and the scale together."""

import cvxpy as cp
import numpy as np
import pytest
from estimator_data import make
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning

from fenchel import HuberRegressor


def objective(model, X, y, weights):
    sizes, edge = np.abs(y - model.predict(X)), model.epsilon * model.scale_
    inner = np.minimum(sizes, edge)
    losses = inner**2 / max(model.scale_, 1e-300) + 2 * model.epsilon * (sizes - inner)
    return weights @ (model.scale_ + losses) + model.alpha * model.coef_ @ model.coef_


def least(model, X, y, weights):
    """Each error is split into a part that is squared, and a part that is not."""
    w, b, scale, inner = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(), cp.Variable(len(y))
    squares = cp.quad_over_lin(cp.multiply(np.sqrt(weights), inner), scale)
    rest = 2 * model.epsilon * weights @ cp.abs(y - X @ w - b * model.fit_intercept - inner)
    total = weights.sum() * scale + squares + rest + model.alpha * cp.sum_squares(w)
    return cp.Problem(cp.Minimize(total)).solve(cp.CLARABEL), w.value


def heavy_tailed(seed, n, p):
    data = make(seed, n, p)
    return data.X, data.real + np.random.default_rng(seed).standard_t(2, n), data.weights


CASES = [
    ((60, 5), {}),
    ((60, 5), {"alpha": 0, "fit_intercept": False}),
    ((60, 5), {"alpha": 30, "epsilon": 2.5}),
    ((60, 5), {"epsilon": 1}),  # from here on the best scale is 0
    ((40, 22), {}),
    ((20, 50), {"alpha": 0.1}),
]


@pytest.mark.parametrize(("shape", "parameters"), CASES, ids=str)
def test_a_fit_reaches_the_joint_minimum(shape, parameters):
    X, y, weights = heavy_tailed(0, *shape)
    model = HuberRegressor(**parameters).fit(X, y, weights)
    best, coef = least(model, X, y, weights)
    assert model.relative_gap_ <= 1e-6
    assert objective(model, X, y, weights) - best <= model.dual_gap_ + 1e-7 * best
    assert_allclose(model.coef_, coef, atol=1e-3 * np.abs(coef).max())


@pytest.mark.parametrize("limits", [{"max_iter": 0}, {"max_iter": 4}, {"tol": 1e-2}], ids=str)
@pytest.mark.parametrize(("shape", "parameters"), CASES, ids=str)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_gap_of_an_unfinished_fit_is_true(shape, parameters, limits):
    X, y, weights = heavy_tailed(1, *shape)
    model = HuberRegressor(**parameters, **limits).fit(X, y, weights)
    best = least(model, X, y, weights)[0]
    assert objective(model, X, y, weights) - best <= model.dual_gap_ + 1e-7 * best


def test_the_scale_and_the_outliers_are_scikit_learns():
    X, y, _ = heavy_tailed(2, 200, 4)
    ours, other = HuberRegressor().fit(X, y), linear_model.HuberRegressor(tol=1e-9).fit(X, y)
    assert ours.scale_ == pytest.approx(other.scale_, rel=1e-4)
    assert_array_equal(ours.outliers_, other.outliers_)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_neither_the_unit_nor_the_size_of_an_outlier_matters(unit):
    X, y, _ = heavy_tailed(3, 200, 4)
    near, far = (y + size * (np.arange(200) < 5) for size in (1e3, 1e10))
    plain, model = HuberRegressor(alpha=0).fit(X, near), HuberRegressor(alpha=0).fit(X, unit * far)
    assert_allclose(model.coef_ / unit, plain.coef_, atol=1e-4)
    assert model.scale_ / unit == pytest.approx(plain.scale_, rel=1e-3)


@pytest.mark.parametrize("slope", [0, 2])
def test_an_exact_fit_has_no_scale(slope):
    X = make().X
    model = HuberRegressor().fit(X, 3 + slope * X[:, 0])
    assert_allclose(model.coef_, [slope, 0, 0, 0, 0], atol=1e-6)
    assert model.scale_ < 1e-6


def test_stopping_short_warns_once_and_names_the_limit():
    with pytest.warns(ConvergenceWarning, match="max_iter") as seen:
        HuberRegressor(max_iter=2).fit(*heavy_tailed(4, 60, 5))
    assert [warning.filename for warning in seen] == [__file__]
