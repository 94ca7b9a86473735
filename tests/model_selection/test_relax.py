"""The relaxed lasso, against scikit-learn's lasso and its unpenalised fits."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import datasets, linear_model, metrics
from sklearn.model_selection import KFold

import fenchel

X, Y = datasets.load_diabetes(return_X_y=True)
LAMBDS = [3, 1, 0.3, 0.03]


def mix(loss, X, y, weights, lambd, gamma):
    """The intercept and the coefficients."""
    if loss == "square":
        lasso, plain = linear_model.Lasso(lambd, tol=1e-12), linear_model.LinearRegression()
    else:
        C = 1 / (lambd * weights.sum())
        lasso = fenchel.LogisticRegression(C=C, l1_ratio=1, tol=1e-10)
        plain = linear_model.LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10)
    lasso.fit(X, y, sample_weight=weights)
    first = np.r_[lasso.intercept_, lasso.coef_.ravel()]
    second, used = first.copy(), first[1:] != 0
    if used.any():
        plain.fit(X[:, used], y, sample_weight=weights)
        second[np.r_[True, used]] = np.r_[plain.intercept_, plain.coef_.ravel()]
    return gamma * first + (1 - gamma) * second


@pytest.mark.parametrize("loss", ["square", "logistic"])
def test_scores_and_choices(loss):
    y, lambds = (Y, LAMBDS) if loss == "square" else (Y > 140, np.divide(LAMBDS, 200))
    weights, folds = 1.0 + np.arange(442) % 2, list(KFold(3).split(X))
    options = {"loss": loss, "lambds": lambds, "sample_weight": weights, "tol": 1e-10}
    search = fenchel.cross_validate_path(X, y, cv=folds, relax=True, **options)
    assert search.gammas == (0, 0.25, 0.5, 0.75, 1)
    for g, i, f in [(0, 0, 0), (0, 1, 1), (1, 2, 2), (3, 3, 0), (4, 1, 2)]:
        train, test = folds[f]
        model = mix(loss, X[train], y[train], weights[train], lambds[i], search.gammas[g])
        scores = model[0] + X[test] @ model[1:]
        metric = metrics.mean_squared_error if loss == "square" else metrics.log_loss
        predicted = scores if loss == "square" else 1 / (1 + np.exp(-scores))
        error = metric(y[test], predicted, sample_weight=weights[test])
        assert -search.relaxed_scores[g, i, f] == pytest.approx(error, rel=1e-5)

    means = search.relaxed_scores.mean(axis=2)
    assert search.mean_score[search.best_index] == means.max()
    near = np.argwhere(means >= means.max() - search.standard_error[search.best_index])
    simplest = max((lambds[i], search.gammas[g]) for g, i in near)
    assert (search.one_se_lambd, search.one_se_gamma) == simplest
    for fit, gamma in ((search.best, search.best_gamma), (search.one_se, search.one_se_gamma)):
        expected = mix(loss, X, y, weights, fit.lambd, gamma)
        assert_allclose(np.r_[fit.intercept, fit.coef], expected, rtol=1e-4)


def test_a_refit_gets_no_p_values():
    search = fenchel.cross_validate_path(X, Y, lambds=LAMBDS, relax=True)
    assert search.relaxed.converged.all()
    with pytest.raises(ValueError, match="relaxed"):
        fenchel.summarize(search.relaxed[1], X, Y)


def test_groups_of_a_frame_and_more_features_than_rows():
    frame = pd.DataFrame(X[:30]).add_prefix("x").assign(level=pd.Categorical(np.arange(30) % 20))
    options = {"penalty": "group-lasso", "standardize": True, "n_lambdas": 6}
    search = fenchel.cross_validate_path(frame, Y[:30], cv=3, relax=True, **options)
    assert np.isfinite(search.relaxed_scores).all()
    for fit, refit in zip(search.path, search.relaxed, strict=True):
        used = fit.coef != 0
        assert not refit.coef[~used].any()
        if 0 < used.sum() <= 27:
            part = pd.get_dummies(frame).loc[:, used]
            theirs = linear_model.LinearRegression().fit(part, Y[:30]).predict(part)
            assert_allclose(refit.predict(frame), theirs, rtol=1e-4)
        else:
            assert (refit.coef == fit.coef).all()
