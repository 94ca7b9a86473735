"""What every back end is tested on: a spread of the small problems, and a few larger ones."""

import functools
import itertools
import warnings

import numpy as np
import scipy.sparse as sp
from cases import PENALTIES, TARGETS, VARIANTS, draw
from reference import Problem
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

import fenchel

BATCH_SOLVERS = ["quasi-newton", "cd", "prox-newton", "ista", "fista", "qning-ista"]


def spread(start, step):
    """Every `step`-th penalty, each with the next loss, with and without an intercept in turn."""
    penalties = list(PENALTIES | VARIANTS)[start::step]
    targets = itertools.islice(itertools.cycle(TARGETS), 5 * start, None)
    return [(next(targets), name, i % 3 > 0) for i, name in enumerate(penalties)]


def check(q, X, **more):
    """Against cvxpy: the fit converges, and no gap on the way is too small."""
    result = fenchel.solve(X, q.y, **q.keywords, **more)
    q.assert_solved(result)
    assert more.get("solver", "auto") in ("auto", result.solver)
    errors = result.history.objective - q.optimum
    assert (result.history.gap >= errors - 1e-12 * (result.history.objective - q.floor)).all()
    return result


def check_early(q, X):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        early = fenchel.solve(X, q.y, max_epochs=1, **q.keywords)
    q.assert_true(early, early.coef, early.intercept)


def assert_same_optimum(result, local):
    assert result.converged
    assert -result.gap <= local.objective - result.objective <= local.gap


# Large enough for sampled Hessians in floats, working sets and diagonal preconditioners.
LARGER = {
    "tall-ridge": ("logistic", 6000, 80, 0.7, {}),
    "tall-lasso": ("square", 3000, 120, 0.7, {"penalty": "l1", "lambd": 0.05}),
    "tall-classes": ("multiclass", 3000, 30, 0.7, {"penalty": "l1l2", "lambd": 0.01}),
    "sparse-unpenalised": ("poisson", 4000, 60, 0.05, {"penalty": "none"}),
    "wide-ridge": ("sqhinge", 200, 1500, 0.05, {"lambd": 0.1}),
    "wide-lasso": ("logistic", 150, 900, 0.7, {"penalty": "l1", "lambd": 0.05}),
}


@functools.cache
def larger(name):
    target, n, p, density, keywords = LARGER[name]
    X, y = draw(target, np.random.default_rng(n + p), n, p, density)
    X = X.astype(np.float32).astype(np.float64)  # so that a float32 copy is the same problem
    return Problem(X, y, keywords | {"loss": TARGETS[target][0]})


def check_larger(name, wrap):
    """Against the in-memory fit, and the objective in NumPy."""
    q = larger(name)
    X = sp.csr_array(q.X) if LARGER[name][3] < 0.1 else q.X
    result = fenchel.solve(wrap(X), q.y, **q.keywords)
    assert_same_optimum(result, fenchel.solve(X, q.y, **q.keywords))
    assert abs(result.objective - q.objective(result.coef, result.intercept)) < 1e-12
    return result


def check_other_entry_points(wrap):
    """path, certify, predictions, estimators and cross-validation agree with those of an array."""
    X, y = draw("logistic", np.random.default_rng(5))
    labels = np.array(["no", "yes"])[y]
    keywords = {"loss": "logistic", "n_lambdas": 4, "tol": 1e-10}
    fits, local = (fenchel.path(matrix, labels, **keywords) for matrix in (wrap(X), X))
    np.testing.assert_allclose(fits.lambds, local.lambds, rtol=1e-9)
    np.testing.assert_allclose(fits.objective, local.objective, rtol=1e-9)
    np.testing.assert_allclose(fits.decision_function(wrap(X)), fits.decision_function(X))
    np.testing.assert_array_equal(fits[3].predict(wrap(X)), fits[3].predict(X))

    q = Problem(X, y, {"loss": "logistic", "penalty": "l1", "lambd": 0.03})
    coef, intercept = local[3].coef, local[3].intercept
    proof = fenchel.certify(wrap(X), y, coef, intercept, **q.keywords)
    q.assert_true(proof, coef, intercept)
    assert proof.gap < 1.1 * (proof.objective - q.optimum)

    model = fenchel.LogisticRegression(class_weight="balanced", tol=1e-12).fit(wrap(X), labels)
    twin = LogisticRegression(class_weight="balanced", solver="newton-cholesky", tol=1e-12)
    twin.fit(X, labels)
    np.testing.assert_allclose(model.coef_, twin.coef_, atol=1e-5)
    np.testing.assert_allclose(model.predict_proba(wrap(X)), twin.predict_proba(X), atol=1e-5)
    assert model.n_features_in_ == X.shape[1]
    assert model.score(wrap(X), labels) == twin.score(X, labels)

    far, near = (fenchel.LassoCV(alphas=3, cv=2, tol=1e-10).fit(m, 1.0 * y) for m in (wrap(X), X))
    np.testing.assert_allclose(far.mse_path_, near.mse_path_, rtol=1e-4)
