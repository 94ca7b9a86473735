"""Sparse penalties on wide dense data, where L-BFGS takes over from coordinate descent."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import nnls
from sklearn import linear_model

import fenchel
from benchmarks.support.datasets import genes

X, Y = genes(300, 1500)
WEIGHTS = np.random.default_rng(0).integers(0, 3, len(X)).astype(float)
PRECISE = {"tol": 1e-13, "max_iter": 10**6}


def assert_close(ours, theirs):
    assert_allclose(ours, theirs, atol=1e-3 * abs(theirs).max())


@pytest.mark.parametrize("l1_ratio", [1, 0.7])
@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("positive", [False, True])
def test_the_elastic_net_agrees_with_scikit_learn(l1_ratio, fit_intercept, positive):
    given = {"l1_ratio": l1_ratio, "fit_intercept": fit_intercept, "positive": positive}
    ours = fenchel.ElasticNet(0.02, **given).fit(X, Y)
    theirs = linear_model.ElasticNet(0.02, **given, **PRECISE).fit(X, Y)
    assert_close(ours.coef_, theirs.coef_)
    assert np.count_nonzero((ours.coef_ != 0) != (theirs.coef_ != 0)) <= 1


@pytest.mark.parametrize(("unit", "mean"), [(1e-60, 0), (1e60, 0), (1, 1e6)])
def test_columns_that_floats_cannot_hold(unit, mean):
    ours = fenchel.Lasso(0.02 * unit).fit(unit * X + mean, Y)
    assert_close(unit * ours.coef_, linear_model.Lasso(0.02, **PRECISE).fit(X, Y).coef_)


def test_a_row_without_weight_may_have_any_size():
    kept = WEIGHTS > 0
    wild = np.asfortranarray(np.where(kept[:, None], X, 1e50 * X))
    ours = fenchel.Lasso(0.02).fit(wild, Y, sample_weight=WEIGHTS)
    theirs = linear_model.Lasso(0.02, **PRECISE).fit(X[kept], Y[kept], WEIGHTS[kept])
    assert_close(ours.coef_, theirs.coef_)


def test_the_multi_task_lasso_agrees_with_scikit_learn():
    targets = Y[:, None] + X[:, ::100] @ np.random.default_rng(0).normal(size=(15, 3)) / 4
    ours = fenchel.MultiTaskLasso(0.04).fit(X, targets)
    theirs = linear_model.MultiTaskLasso(0.04, **PRECISE).fit(X, targets)
    assert_close(ours.coef_, theirs.coef_)


def test_the_group_lasso_meets_its_conditions_without_an_interior_point():
    lambd = 0.02
    fit = fenchel.solve(X, Y, penalty="group-lasso", groups=np.arange(1500) // 5, lambd=lambd)
    assert [stage.solver for stage in fit.stages] == ["cd"]
    w = fit.coef.reshape(-1, 5)
    pull = (X.T @ (Y - fit.predict(X))).reshape(-1, 5) / (len(X) * lambd)
    norms = np.linalg.norm(w, axis=1, keepdims=True)
    used = norms[:, 0] > 0
    assert_allclose(pull[used], w[used] / norms[used], atol=1e-3)
    assert np.linalg.norm(pull[~used], axis=1).max() < 1 + 1e-3


def test_non_negative_least_squares_agrees_with_scipy():
    tall, y = genes(900, 800)
    ours = fenchel.LinearRegression(positive=True, fit_intercept=False).fit(tall, y)
    assert_close(ours.coef_, nnls(tall, y)[0])
