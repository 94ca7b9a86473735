"""The gamma loss, which the bindings know only through its line in the core's table of losses."""

import numpy as np
import pytest
from sklearn.linear_model import GammaRegressor
from sklearn.metrics import mean_gamma_deviance

import fenchel

rng = np.random.default_rng(0)
X = rng.normal(size=(400, 5)) * [1, 10, 1000, 0.01, 1] + [0, 0, 5000, 0, 0]
WEIGHTS = rng.exponential(size=400)
COSTS = rng.gamma(0.7, np.exp(7 + 0.5 * X[:, 0] - 0.03 * X[:, 1]))


@pytest.mark.parametrize("alpha", [0, 0.1])
def test_against_scikit_learn(alpha):
    fit = fenchel.solve(X, COSTS, loss="gamma", lambd=alpha, sample_weight=WEIGHTS)
    twin = GammaRegressor(alpha=alpha, solver="newton-cholesky", tol=1e-12).fit(X, COSTS, WEIGHTS)
    assert fit.converged
    np.testing.assert_allclose(
        fit.coef * X.std(0), twin.coef_ * X.std(0), atol=1e-4 if alpha else 1e-7
    )
    np.testing.assert_allclose(fit.predict(X), twin.predict(X), rtol=1e-3)
    model = fenchel.Regression(loss="gamma").fit(X, COSTS, sample_weight=WEIGHTS, lambd=alpha)
    np.testing.assert_allclose(model.predict(X), twin.predict(X), rtol=1e-3)


@pytest.mark.parametrize("unit", [1e-100, 1e-6, 1e100])
def test_the_unit_of_y_moves_only_the_intercept(unit):
    plain, scaled = (
        fenchel.solve(X, y, loss="gamma", penalty="none") for y in (COSTS, unit * COSTS)
    )
    np.testing.assert_allclose(scaled.coef, plain.coef, rtol=1e-6)
    assert scaled.intercept - plain.intercept == pytest.approx(np.log(unit))


def test_cross_validation_scores_its_deviance():
    train, test = np.arange(300), np.arange(300, 400)
    search = fenchel.cross_validate_path(
        X, COSTS, loss="gamma", n_lambdas=4, cv=[(train, test)] * 2
    )
    fit = fenchel.solve(X[train], COSTS[train], loss="gamma", penalty="l1", lambd=search.lambds[2])
    assert search.scoring == "neg_mean_gamma_deviance"
    assert -search.scores[2, 0] == pytest.approx(
        mean_gamma_deviance(COSTS[test], fit.predict(X[test])), rel=1e-4
    )


@pytest.mark.parametrize("value", [0, -1])
def test_a_target_outside_the_domain_is_refused_with_its_row(value):
    with pytest.raises(ValueError, match=f"must be positive.*row 7 has {value}"):
        fenchel.solve(X, np.where(np.arange(400) == 7, value, COSTS), loss="gamma")
