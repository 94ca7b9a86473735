"""Summaries of Cox models, against statsmodels' PHReg and against exact minimisers."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import fenchel


def transplants():
    """The Stanford heart transplant patients, with times coarse enough to tie."""
    table = sm.datasets.heart.load().data
    X = table[["age"]].assign(old=1.0 * (table.age > 50), order=np.arange(len(table)) % 7)
    return X, np.c_[np.ceil(table.survival / 30), table.censors]


@pytest.mark.parametrize("ties", ["efron", "breslow"])
@pytest.mark.parametrize("strata", [None, np.arange(69) % 2])
def test_errors_agree_with_statsmodels(ties, strata):
    X, y = transplants()
    theirs = sm.PHReg(y[:, 0], X, y[:, 1], strata=strata, ties=ties).fit()
    estimator = fenchel.CoxRegressor(ties=ties).fit(X, y, strata=strata)
    for model in (
        estimator,
        fenchel.solve(X, y, loss="cox", penalty="none", ties=ties, strata=strata),
    ):
        table = fenchel.summarize(model, X, y, strata=strata)
        assert table.names == ("age", "old", "order")
        assert_allclose(table.std_error, theirs.bse, rtol=1e-6)
        assert_allclose(table.p_value, theirs.pvalues, rtol=1e-5)
        assert table.log_likelihood == pytest.approx(theirs.llf)
        assert (abs(table.coef - theirs.params) <= table.error_bound + 1e-9).all()
        assert table.error_bound.max() < 1e-5
        if strata is not None:
            with pytest.raises(ValueError, match="fitted with strata"):
                fenchel.summarize(model, X, y)


def test_robust_errors_are_the_sandwich_of_each_rows_influence():
    X, y = transplants()
    options = {"loss": "cox", "penalty": "none", "ties": "breslow", "tol": 1e-12}
    fit, step = fenchel.solve(X, y, **options), 1e-4
    influences = [
        fenchel.solve(X, y, sample_weight=1 + row, **options).coef
        - fenchel.solve(X, y, sample_weight=1 - row, **options).coef
        for row in step * np.eye(len(y))
    ]
    expected = np.linalg.norm(influences, axis=0) / (2 * step) * np.sqrt(69 / 66)
    assert_allclose(fenchel.summarize(fit, X, y, cov="robust").std_error, expected, rtol=1e-5)


def test_columns_that_the_risk_sets_do_not_determine_are_named():
    X, y = transplants()
    strata = np.arange(69) % 2
    X = X.assign(ward=strata, spared=(y[:, 1] == 0) & (np.arange(69) % 3 == 0))
    with pytest.warns(UserWarning, match="separated by 'spared'"):
        fit = fenchel.solve(X, y, loss="cox", penalty="none", strata=strata)
    table = fenchel.summarize(fit, X, y, strata=strata)
    assert (table.aliased, table.separated) == (("ward",), ("spared",))
    rest = ~X.spared
    theirs = sm.PHReg(
        y[rest, 0], X[rest].iloc[:, :3], y[rest, 1], strata=strata[rest], ties="efron"
    )
    assert_allclose(table.std_error[:3], theirs.fit().bse, rtol=1e-5)


@pytest.mark.parametrize("seed", range(12))
def test_the_bounds_hold_at_any_iterate(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(150, 8)) * rng.lognormal(size=8) + rng.normal(size=8)
    y = np.c_[np.ceil(9 * rng.exponential(np.exp(-X[:, 0] / X[:, 0].std()))), rng.random(150) < 0.7]
    options = [{"penalty": "none"}, {"lambd": 0.05}, {"penalty": "l1", "lambd": 0.05}][seed % 3]
    best = fenchel.solve(X, y, loss="cox", tol=1e-13, **options)
    for distance in (1e-7, 1e-4, 1e-2, 0.3):
        coef = best.coef + distance * rng.normal(size=8) * (best.coef != 0) / X.std(0)
        objective = fenchel.certify(X, y, coef, loss="cox", **options).objective
        table = fenchel.summarize(replace(best, coef=coef, objective=objective), X, y)
        assert (abs(coef - best.coef) <= table.error_bound + 1e-9).all()
        assert not best.coef[table.proven_zero].any()
        assert best.coef[table.proven_nonzero].all()
        assert distance > 1e-4 or (table.proven_zero | table.proven_nonzero).all()
