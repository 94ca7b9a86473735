"""What a summary proves holds for the exact minimiser, from rough iterates to converged ones."""

import dataclasses

import exact
import numpy as np
import pytest
import reference
import scipy.sparse as sp
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special
from sklearn import datasets, linear_model

import fenchel

# Moved coefficients do not have the objective that their fit reported.
pytestmark = pytest.mark.filterwarnings("ignore:The model's objective")
DISTANCES = (1, 0.1, 0.03, 1e-2, 1e-3, 1e-5, 0)


def draw(rng, loss, n, p):
    """Correlated columns of different sizes and means, and a target of this loss's kind."""
    Z = rng.normal(size=(n, p)) + rng.normal(size=(n, 1)) * rng.uniform(0, 2)
    score = Z[:, :3] @ rng.normal(size=3) / 3
    y = score + rng.normal(size=n)
    if loss == "poisson":
        y = rng.poisson(np.exp(score)).astype(float)
    elif loss in ("logistic", "sqhinge"):
        y = np.sign(y)
    return (Z + rng.normal(size=p)) * np.exp(rng.normal(size=p) / 2), y


def iterates(fit, rng, X):
    """Some keep the fit's zeros, and some move one coefficient, which can meet its bound."""
    scale = 1 / X.std(axis=0).reshape(-1, *[1] * (fit.coef.ndim - 1))
    for distance in DISTANCES:
        share = rng.choice([1, 0.3])
        moves = rng.normal(size=fit.coef.shape) * (rng.random(fit.coef.shape) < share)
        moves *= distance * scale * ((fit.coef != 0) | (rng.random() < 0.5))
        intercept = fit.intercept - X.mean(axis=0) @ moves
        yield dataclasses.replace(fit, coef=fit.coef + moves, intercept=intercept)


def check(table, optimum, rows=slice(1, None), doubt=0.0):
    """`doubt` is the reference's own error."""
    assert (abs(table.coef[rows] - optimum) <= table.error_bound[rows] + doubt).all()
    assert (abs(optimum[table.proven_zero[rows]]) <= doubt).all()
    assert optimum[table.proven_nonzero[rows]].all()


@pytest.mark.parametrize("loss", ["square", "logistic", "poisson", "huber", "sqhinge"])
@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(
    seed=st.integers(0, 2**31),
    l1=st.sampled_from([0, 0.01, 0.1]),
    l2=st.sampled_from([0, 1e-3, 0.3]),
    form=st.sampled_from([np.asarray, sp.csc_array]),
)
def test_bounds_hold_and_close(loss, seed, l1, l2, form):
    rng = np.random.default_rng(seed)
    X, y = draw(rng, loss, *((20, 30) if l1 == 0.1 and seed % 2 else (60, 5)))
    fit = fenchel.solve(X, y, loss=loss, penalty="elastic-net", lambd=l1, lambd2=l2, tol=1e-10)
    optimum = exact.minimiser(X, y, loss, l1, l2, np.r_[fit.coef, fit.intercept])
    for iterate in iterates(fit, rng, X):
        table = fenchel.summarize(iterate, form(X), y)
        check(table, optimum)
    assert table.error_bound.max() < 1e-3
    assert (table.proven_nonzero[1:] == (optimum != 0)).all()
    assert (table.proven_zero[1:] == (optimum == 0)).all()


@pytest.mark.parametrize("loss", ["square", "logistic", "poisson"])
def test_the_bound_is_nearly_met_in_the_worst_direction(loss):
    X, y = draw(np.random.default_rng(0), loss, 200, 4)
    fit = fenchel.solve(X, y, loss=loss, penalty="none", tol=1e-12)
    step = 1e-3 * fenchel.summarize(fit, X, y).covariance[1]
    moved = dataclasses.replace(fit, coef=fit.coef + step[1:], intercept=fit.intercept + step[0])
    assert 1 <= fenchel.summarize(moved, X, y).error_bound[1] / step[1] < 1.02


@pytest.mark.parametrize(
    "problem",
    [
        {"loss": "probit"},
        {"loss": "safe-logistic"},
        {"loss": "gamma"},
        {"loss": "tweedie", "power": 1.2},
        {"loss": "negative-binomial", "theta": 0.5},
        {"loss": "squared-epsilon-insensitive", "epsilon": 0.001},
        {"loss": "squared-epsilon-insensitive", "epsilon": 0.5},
    ],
    ids=lambda problem: problem["loss"],
)
def test_other_losses_against_a_fit_as_good_as_cvxpy_s(problem):
    rng = np.random.default_rng(7)
    like = {"probit": "logistic", "safe-logistic": "logistic"}.get(problem["loss"], "poisson")
    X, y = draw(rng, like, 80, 6)
    y += problem["loss"] == "gamma"
    keywords = problem | {"penalty": "l1", "lambd": 0.05}
    fit = fenchel.solve(X, y, tol=1e-12, **keywords)
    stated = reference.Problem(X, y, keywords)
    if problem["loss"] == "probit":  # which cvxpy cannot state
        model = sm.Probit(y > 0, sm.add_constant(X))
        found = model.fit_regularized(alpha=np.r_[0, [0.05 * len(y)] * 6], acc=1e-13, disp=0).params
        optimum = stated.objective(found[1:], found[0])
    else:
        optimum = stated.optimum
    assert stated.objective(fit.coef, fit.intercept) <= optimum + 1e-11
    for iterate in iterates(fit, rng, X):
        table = fenchel.summarize(iterate, X, y)
        check(table, fit.coef, doubt=1e-7)
    assert table.error_bound.max() < 1e-3


def test_groups_against_a_fit_whose_conditions_are_checked():
    rng = np.random.default_rng(1)
    X, y = draw(rng, "square", 80, 12)
    groups = np.arange(12) // 3
    fit = fenchel.solve(X, y, penalty="group-lasso", groups=groups, lambd=0.3, tol=1e-14)
    pulls, blocks = (X.T @ (y - fit.predict(X)) / 80).reshape(4, 3), fit.coef.reshape(4, 3)
    kept = blocks.any(axis=1)
    directions = blocks[kept] / np.linalg.norm(blocks[kept], axis=1, keepdims=True)
    np.testing.assert_allclose(pulls[kept], 0.3 * directions, atol=1e-8)
    assert 0 < np.linalg.norm(pulls[~kept], axis=1).max() < 0.3
    for iterate in iterates(fit, rng, X):
        table = fenchel.summarize(iterate, X, y)
        check(table, fit.coef, doubt=1e-7)
    assert (table.proven_zero[1:] == ~kept[groups]).all()
    assert (table.proven_nonzero[1:] == kept[groups]).all()


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_many_classes(l1_ratio):
    X, y = datasets.load_iris(return_X_y=True)
    X = X - X.mean(axis=0)
    keywords = {"loss": "multiclass-logistic", "penalty": "l1" if l1_ratio else "l2"}
    fit = fenchel.solve(X, y, lambd=0.05, tol=1e-12, **keywords)
    options = {"C": 1 / 7.5, "l1_ratio": l1_ratio, "tol": 1e-12, "max_iter": 10**5}
    theirs = linear_model.LogisticRegression(solver="saga", random_state=0, **options).fit(X, y)
    optimum = np.c_[theirs.intercept_ - theirs.intercept_[0], theirs.coef_].ravel()
    for iterate in iterates(fit, np.random.default_rng(2), X):
        table = fenchel.summarize(iterate, X, y)
        check(table, optimum, slice(None), doubt=1e-8)
    assert table.error_bound.max() < 1e-3


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_lasso_of_scikit_learn_at_each_stage():
    X, y = datasets.load_diabetes(return_X_y=True)
    done = linear_model.Lasso(0.2, tol=1e-12).fit(X, y)
    optimum = exact.minimiser(X, y, "square", 0.2, 0, np.r_[done.coef_, done.intercept_])
    decided = []
    for epochs in (1, 3, 30):
        table = fenchel.summarize(linear_model.Lasso(0.2, max_iter=epochs, tol=0).fit(X, y), X, y)
        check(table, optimum)
        decided.append(np.count_nonzero(table.proven_zero | table.proven_nonzero))
    assert decided[0] < decided[-1] == 11


def test_signs_that_are_bounded():
    X, y = draw(np.random.default_rng(3), "square", 50, 8)
    optimum = optimize.nnls(X - X.mean(axis=0), y - y.mean())[0]
    table = fenchel.summarize(linear_model.LinearRegression(positive=True).fit(X, y), X, y)
    check(table, optimum, doubt=1e-13)
    assert (table.proven_zero[1:] == (optimum == 0)).all()
    assert np.isnan(table.p_value).all()


def test_a_ridge_bounds_a_loss_without_curvature():
    X, y = draw(np.random.default_rng(4), "logistic", 30, 3)
    optimum = exact.non_smooth_minimiser(X, y, "hinge", 0, 0.1, np.zeros(30))
    fit = fenchel.solve(X, y, loss="hinge", lambd=0.1, tol=1e-9)
    for iterate in iterates(fit, np.random.default_rng(5), X):
        table = fenchel.summarize(iterate, X, y)
        check(table, optimum)
    assert table.error_bound[1:].max() < 1e-3


def test_a_gap_proves_nothing_where_there_is_no_minimiser():
    """Two columns separate together, and scikit-learn stops long before the slopes vanish."""
    rng = np.random.default_rng(6)
    X = rng.normal(size=(200, 3))
    y = rng.random(200) < special.expit(X[:, 0])
    X[:, 2] = X[:, 1] + (y & (np.arange(200) < 40))
    table = fenchel.summarize(linear_model.LogisticRegression(C=np.inf).fit(X, y), X, y)
    assert np.isinf(table.error_bound[2:]).all()
