"""Small seeded data for the estimators' tests, and objectives stated in cvxpy."""

from types import SimpleNamespace

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from sklearn.base import is_classifier

import fenchel
from fenchel.estimators._base import LinearModel

EXPORTS = [getattr(fenchel, name) for name in fenchel.__all__]
ESTIMATORS = [cls for cls in EXPORTS if isinstance(cls, type) and issubclass(cls, LinearModel)]
ESTIMATORS.remove(fenchel.CoxRegressor)  # its y is no ordinary target


def make(seed=0, n=90, p=5, density=1.0):
    """Uncentred X, a target of each kind, and weights of which some are zero."""
    rng = np.random.default_rng(seed)
    X = (1 + rng.normal(size=(n, p))) * (rng.random((n, p)) < density)
    z = (X - X.mean(axis=0)) @ (rng.normal(size=(p, 3)) * (np.arange(p) < 3)[:, None])
    return SimpleNamespace(
        X=X,
        real=3 + z[:, 0] + rng.normal(size=n),
        tasks=z + rng.normal(size=(n, 3)),
        two=(z[:, 0] + rng.logistic(size=n) > 0.3).astype(int),
        three=(z + rng.gumbel(size=(n, 3))).argmax(axis=1),
        counts=rng.poisson(np.exp(1 + 0.3 * z[:, 0])).astype(float),
        weights=rng.integers(0, 4, size=n).astype(float),
        sizes=rng.gamma(3, np.exp(0.3 * z[:, 0])),
    )


def target_for(model, data):
    if isinstance(model, fenchel.CoxRegressor):
        return np.c_[data.counts, data.two]
    if is_classifier(model):
        return data.two
    if type(model).__name__.startswith(("MultiTask", "MultiVariate")):
        return data.tasks
    if isinstance(model, fenchel.GammaRegressor):
        return data.sizes
    return data.counts if isinstance(model, fenchel.PoissonRegressor) else data.real


def _objective(model, X, y, s, W, b):
    """What scikit-learn's class of the same name minimises. W is (p, k)."""
    Z = X @ W + np.ones((len(X), 1)) @ b
    l1, l2 = cp.sum(cp.abs(W)), cp.sum_squares(W) / 2
    name = type(model).__name__
    if is_classifier(model):
        member = y[:, None] == np.unique(y)[-W.shape[1] :]
        margins = cp.multiply(2.0 * member - 1, Z)
        if name == "RidgeClassifier":
            return cp.sum(s @ (1 - margins) ** 2) + 2 * model.alpha * l2
        if name == "LinearSVC":
            losses = cp.pos(1 - margins) ** (1 if model.loss == "hinge" else 2)
            return model.C * cp.sum(s @ losses) + (l1 if model.penalty == "l1" else l2)
        losses = cp.logistic(-margins)
        if W.shape[1] > 1:
            losses = cp.log_sum_exp(Z, axis=1) - cp.sum(cp.multiply(member, Z), axis=1)
        C = 1 / model.alpha if model.C == "deprecated" else model.C
        return C * cp.sum(s @ losses) + model.l1_ratio * l1 + (1 - model.l1_ratio) * l2
    Y, share = y.reshape(len(y), -1), s / s.sum()
    if name in ("Ridge", "LinearRegression"):
        return cp.sum(s @ (Y - Z) ** 2) + 2 * getattr(model, "alpha", 0) * l2
    if name == "LinearSVR":
        power = 2 if model.loss.startswith("squared") else 1
        return model.C * cp.sum(s @ cp.pos(cp.abs(Y - Z) - model.epsilon) ** power) + l2
    ratio = getattr(model, "l1_ratio", 1)
    if name.startswith("MultiTask"):
        l1 = cp.sum(cp.norm(W, 2, axis=1))
    penalty = ratio * l1 + (1 - ratio) * l2
    if name == "GammaRegressor":
        deviance = cp.multiply(Y, cp.exp(-Z)) + Z - np.log(Y) - 1
        return cp.sum(share @ deviance) + model.alpha * penalty
    if name == "TweedieRegressor":
        a, b = 1 - model.power, 2 - model.power
        deviance = cp.multiply(-Y / a, cp.exp(a * Z)) + cp.exp(b * Z) / b + Y**b / (a * b)
        return cp.sum(share @ deviance) + model.alpha * penalty
    if name == "QuantileRegressor":
        losses = cp.maximum(model.quantile * (Y - Z), (model.quantile - 1) * (Y - Z))
        return cp.sum(share @ losses) + model.alpha * l1
    if name == "PoissonRegressor":
        deviance = cp.exp(Z) - cp.multiply(Y, Z) + Y * np.log(np.where(Y > 0, Y, 1)) - Y
        return cp.sum(share @ deviance) + model.alpha * penalty
    return cp.sum(share @ (Y - Z) ** 2) / 2 + model.alpha * penalty


def reached_and_best(model, X, y, weights=None):
    """The fitted model's objective, and the least that cvxpy finds."""
    X = np.asarray(X.toarray() if sp.issparse(X) else X, dtype=float)
    y, weights = np.asarray(y), np.ones(len(X)) if weights is None else np.asarray(weights)
    y = y if is_classifier(model) else y.astype(float)
    coef = np.atleast_2d(model.coef_).T
    intercept = np.broadcast_to(model.intercept_, (1, coef.shape[1]))
    reached = _objective(model, X, y, weights, cp.Constant(coef), cp.Constant(intercept)).value
    # cvxpy gets the same problem in centred and scaled variables, where it is accurate.
    centre = X.mean(axis=0) * model.fit_intercept
    size = np.abs(X - centre).max(axis=0)
    V, b = cp.Variable(coef.shape), cp.Variable(intercept.shape)
    W = np.diag(1 / np.where(size > 0, size, 1)) @ V
    limits = [V >= 0] * getattr(model, "positive", False) + [b == 0] * (not model.fit_intercept)
    problem = cp.Problem(cp.Minimize(_objective(model, X - centre, y, weights, W, b)), limits)
    problem.solve(cp.CLARABEL)
    return reached, problem.value


def assert_optimal(model, X, y, weights=None):
    reached, best = reached_and_best(model, X, y, weights)
    np.testing.assert_allclose(reached, best, rtol=2e-6)
