"""Problems on which `auto` changes method on the way, and each method that it changes to."""

import numpy as np
import pytest
import scipy.sparse as sp
from cases import PENALTIES, TARGETS, draw
from reference import Problem
from sklearn.linear_model import MultiTaskLasso, QuantileRegressor, Ridge

import fenchel

LAYOUTS = [np.array, np.asfortranarray, sp.csr_array, sp.csc_array]


@pytest.mark.parametrize("target", ["quantile", "multiclass", "one-vs-all-sqhinge", "poisson"])
@pytest.mark.parametrize("penalty", [name for name in PENALTIES if name != "none"])
def test_interior_point_on_wide_data(target, penalty):
    rng = np.random.default_rng(0)
    X, y = draw(target, rng, n=20, p=64)
    weights = rng.exponential(size=20) * (np.arange(20) != 5)
    keywords = {"loss": TARGETS[target][0], "sample_weight": weights} | PENALTIES[penalty]
    if "groups" in keywords:
        keywords["groups"] = np.arange(64) % 13
    q = Problem(X, y, keywords)
    for layout in LAYOUTS:
        q.assert_solved(fenchel.solve(layout(X), y, solver="interior-point", **keywords))


def test_interior_point_with_bounds_that_coincide():
    X, y = draw("quantile", np.random.default_rng(1))
    bounds = ([0, 0.3] + [-1] * 6, [0, 0.3] + [1] * 6)
    q = Problem(X, y, {"loss": "quantile", "penalty": "l1", "lambd": 0.01, "bounds": bounds})
    q.assert_solved(fenchel.solve(X, y, solver="interior-point", **q.keywords))


def test_interior_point_where_no_factor_fits_in_memory():
    rng = np.random.default_rng(2)
    X = sp.random_array((6000, 5000), density=0.001, format="csr", rng=rng)
    y = X @ np.repeat(rng.normal(size=10), 500) + rng.normal(size=6000)
    keywords = {"penalty": "fused-lasso", "lambd": 1e-3}
    result = fenchel.solve(X, y, solver="interior-point", **keywords)
    other = fenchel.solve(X, y, solver="fista", tol=1e-5, **keywords)
    assert -other.gap <= result.objective - other.objective <= result.gap


@pytest.mark.parametrize(
    ("target", "keywords"),
    [
        ("absolute", {"penalty": "group-lasso", "groups": np.arange(240) // 4}),
        ("one-vs-all-hinge", {"penalty": "l1l2"}),
        ("one-vs-all-hinge", {"penalty": "l1linf"}),
        ("one-vs-all-safe-logistic", {"penalty": "l1l2"}),
    ],
)
def test_a_weak_norm_on_wide_data_still_gives_exact_zeros(target, keywords):
    X, y = draw(target, np.random.default_rng(3), n=40, p=240)
    q = Problem(X, y, keywords | {"loss": TARGETS[target][0], "lambd": 1e-3})
    result = fenchel.solve(X, y, **q.keywords)
    q.assert_solved(result)
    unused = abs(q.solution[0]).max(axis=1) < 1e-9
    assert unused.sum() > 40
    assert np.mean(result.coef[unused] == 0) > 0.95


@pytest.mark.parametrize("loss", ["hinge", "sqhinge"])
def test_wide_data_of_wildly_different_scales(loss):
    rng = np.random.default_rng(4)
    X, y = draw(loss, rng, n=50, p=200)
    q = Problem(
        X * 10 ** rng.uniform(-3, 3, 200), y, {"loss": loss, "penalty": "l1", "lambd": 0.01}
    )
    q.assert_solved(fenchel.solve(q.X, y, **q.keywords))


def test_the_history_goes_on_across_a_change_of_solver():
    X, y = draw("one-vs-all-hinge", np.random.default_rng(5), n=120, p=40)
    q = Problem(X, y, {"loss": "hinge", "penalty": "l1linf", "lambd": 1e-3})
    result = fenchel.solve(X, y, check_every=5, **q.keywords)
    assert result.solver == "interior-point"
    assert (np.diff(result.history.epochs) > 0).all()
    assert (result.history.gap >= result.history.objective - q.optimum - 1e-12).all()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("target", ["hinge", "quantile"])
def test_tall_non_smooth_problems_pool_their_far_rows(target, layout):
    rng = np.random.default_rng(6)
    X, y = draw(target, rng, n=4000, p=6, density=0.5)
    X[:, 0] = rng.random(4000) < 0.002  # a rare column, whose rows start in the pools
    weights = rng.exponential(size=4000) * (rng.random(4000) > 0.1)
    keywords = {"sample_weight": weights, "offset": rng.normal(size=4000) / 3, "loss": target}
    result = fenchel.solve(layout(X), y, penalty="l1", lambd=1e-5, **keywords)
    other = fenchel.solve(X, y, penalty="l1", lambd=1e-5, solver="interior-point", **keywords)
    assert result.solver == "multipliers"
    assert -other.gap <= result.objective - other.objective <= result.gap


def test_a_tall_quantile_fit_agrees_with_scikit_learn():
    X, y = draw("quantile", np.random.default_rng(7), n=3000, p=4)
    theirs = QuantileRegressor(quantile=0.9, alpha=1e-3).fit(X, y)
    q = Problem(X, y, {"loss": "quantile", "quantile": 0.9, "penalty": "l1", "lambd": 1e-3})
    result = fenchel.solve(X, y, **q.keywords)
    assert -1e-9 <= result.objective - q.objective(theirs.coef_, theirs.intercept_) <= result.gap


def test_a_weak_multi_task_lasso_agrees_with_scikit_learn():
    X, y = draw("multivariate", np.random.default_rng(8), n=50, p=300)
    theirs = MultiTaskLasso(alpha=0.02, tol=1e-12, max_iter=100_000).fit(X, y)
    result = fenchel.solve(X, y, penalty="l1l2", lambd=0.02, tol=1e-11)
    np.testing.assert_allclose(result.coef, theirs.coef_.T, atol=1e-5)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("loss", ["absolute", "hinge", "huber", "square"])
def test_wide_data_whose_working_set_grows_on_guessed_gradients(loss, layout):
    X, y = draw(loss, np.random.default_rng(9), n=100, p=500, density=1)
    q = Problem(
        X, y if loss == "hinge" else 100 * y, {"loss": loss, "penalty": "l1", "lambd": 0.01}
    )
    q.assert_solved(fenchel.solve(layout(X), q.y, **q.keywords))


def test_an_output_that_is_fitted_exactly_spoils_no_other():
    X, y = draw("absolute", np.random.default_rng(10), n=80, p=300, density=1)
    keywords = {"loss": "absolute", "penalty": "l1", "lambd": 2e-3, "fit_intercept": False}
    keywords |= {"penalty_factor": np.arange(300) > 1, "tol": 1e-9}
    both, one = (fenchel.solve(X, Y, **keywords) for Y in (np.c_[y, 0 * y], y))
    assert -one.gap <= both.objective - one.objective <= both.gap


def test_a_tight_tolerance_still_gets_the_newton_solver():
    X, y = draw("logistic", np.random.default_rng(11), n=300, p=1000)
    result = fenchel.solve(X, y, loss="logistic", penalty="l2-ball", lambd=3.0, tol=1e-12)
    assert result.converged


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("target", ["quantile", "one-vs-all-hinge", "logistic"])
@pytest.mark.parametrize("penalty", ["l1", "l1l2", "l1-ball", "group-lasso"])
def test_interior_point_from_a_sparse_start_with_the_wrong_features(penalty, target, layout):
    X, y = draw(target, np.random.default_rng(12), n=30, p=600)
    keywords = {"loss": TARGETS[target][0]} | PENALTIES[penalty]
    if "groups" in keywords:
        keywords["groups"] = np.arange(600) // 3
    q = Problem(X, y, keywords)
    start = np.zeros_like(q.solution[0])
    start[:3] = 0.01
    q.assert_solved(fenchel.solve(layout(X), y, solver="interior-point", init=start, **keywords))


def test_an_easy_ball_on_several_outputs_needs_only_fista():
    rng = np.random.default_rng(13)
    X = sp.random_array((4000, 1000), density=0.02, format="csr", rng=rng)
    y = rng.integers(3, size=4000)
    result = fenchel.solve(X, y, loss="logistic", penalty="l2-ball", lambd=1.0)
    assert (result.solver, result.converged) == ("fista", True)


@pytest.mark.parametrize("seed", range(4))
def test_several_non_smooth_outputs_under_a_fused_lasso_on_wide_data(seed):
    X, y = draw("multivariate", np.random.default_rng(seed), n=40, p=300, density=1)
    q = Problem(X, y, {"loss": "absolute", "penalty": "fused-lasso", "lambd": 0.1})
    q.assert_solved(fenchel.solve(np.asfortranarray(X), y, **q.keywords))


def test_a_squared_hinge_on_rare_levels_under_a_weak_ridge_takes_few_steps():
    rng = np.random.default_rng(0)
    levels = (600 ** rng.random(4000) - 1).astype(int)
    numbers = rng.standard_normal((4000, 2))
    X = sp.hstack([sp.csr_array((np.ones(4000), (np.arange(4000), levels))), numbers], format="csr")
    y = np.sign(rng.standard_normal(600)[levels] + numbers[:, 0] + rng.logistic(size=4000))
    fit = fenchel.solve(X, y, loss="sqhinge", lambd=1e-4 / 4000)
    assert fit.converged
    assert fit.epochs <= 15
    # The optimum is the ridge regression on the rows inside the margin.
    inside = y * (X @ fit.coef + fit.intercept) < 1
    exact = Ridge(1e-4).fit(X[inside].toarray(), y[inside])
    np.testing.assert_allclose(fit.coef, exact.coef_, atol=1e-3)
