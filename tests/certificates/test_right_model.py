"""A small relative gap is not enough: these fits have one long before their model is right."""

import numpy as np
import pytest
import scipy.sparse as sp
from exact import minimiser, non_smooth_minimiser
from numpy.testing import assert_allclose
from scipy.sparse.linalg import aslinearoperator
from sklearn.datasets import load_wine
from sklearn.exceptions import ConvergenceWarning

import fenchel


def regression(seed, n=151, p=3):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, X @ np.arange(1.0, p + 1) + 0.2 * rng.normal(size=n)


@pytest.mark.parametrize("code", [-9999, 2**31 - 1, 9.97e36, -1e100])
@pytest.mark.parametrize("loss", ["absolute", "huber"])
def test_how_far_out_an_outlier_lies_makes_no_difference(loss, code):
    X, y = regression(0)
    y[:12] = np.sign(code) * 50
    near = fenchel.solve(X, y, loss=loss, penalty="l1", lambd=0.01, tol=1e-12)
    y[:12] = code
    far = fenchel.solve(X, y, loss=loss, penalty="l1", lambd=0.01)
    assert_allclose(far.coef, near.coef, atol=1e-5)
    errors = abs(y - far.predict(X))
    losses = errors if loss == "absolute" else np.where(errors < 1, errors**2 / 2, errors - 0.5)
    assert far.objective == pytest.approx(losses.mean() + 0.01 * abs(far.coef).sum(), rel=1e-12)
    assert 0 < far.relative_gap <= 1e-6


def test_large_targets_that_a_feature_explains_are_no_outliers():
    X, y = regression(1)
    X[:, 0] = np.arange(len(y)) < 9
    y += 1e7 * X[:, 0]
    right = non_smooth_minimiser(X, y, "absolute", 0, 0, 0 * y)
    assert_allclose(fenchel.solve(X, y, loss="absolute", penalty="none").coef, right, rtol=1e-3)


def test_a_path_with_outliers_starts_where_it_does_without_them():
    X, y = regression(2)
    paths = []
    for code in (100, 1e30):
        y[:5] = code
        paths.append(fenchel.path(X, y, loss="quantile", n_lambdas=6))
    assert_allclose(paths[1].lambds, paths[0].lambds, rtol=1e-6)
    assert_allclose(paths[1].coef[1:], paths[0].coef[1:], atol=1e-3)


@pytest.mark.parametrize("unit", [1e-3, 1e-6, 1e-12])
def test_small_features_get_their_small_coefficients(unit):
    X, y = regression(3)
    model = fenchel.LogisticRegression().fit(unit * X, y > 1)
    start = np.r_[model.coef_[0], model.intercept_]
    right = minimiser(unit * X, np.sign(y - 1), "logistic", 0, 1 / len(y), start)
    assert_allclose(model.coef_[0], right, rtol=1e-3)


def test_small_counts_are_fitted_beside_huge_ones():
    rng = np.random.default_rng(4)
    is_huge = np.arange(300) < 100
    X = np.c_[is_huge, ~is_huge * rng.normal(size=300)]
    y = np.where(is_huge, np.round(1e7 * rng.exponential(size=300)), rng.poisson(np.exp(X[:, 1])))
    fit = fenchel.solve(X, y, loss="poisson", penalty="none")
    right = minimiser(X, y, "poisson", 0, 0, np.r_[fit.coef, fit.intercept])
    assert_allclose(fit.coef, right, rtol=1e-6)


@pytest.mark.parametrize("layout", [np.array, sp.csr_array])
@pytest.mark.parametrize(("n", "p"), [(200, 10), (30, 120)])
@pytest.mark.parametrize("penalty", ["l2", "l1"])
@pytest.mark.parametrize("loss", ["square", "absolute"])
def test_each_output_is_fitted_as_if_alone(loss, penalty, n, p, layout):
    X, y = regression(5, n + 1, p)
    keywords = {"loss": loss, "penalty": penalty, "lambd": 0.05, "fit_intercept": False}
    both = fenchel.solve(layout(X), np.c_[1e5 * y[::-1], y], **keywords)
    alone = fenchel.solve(X, y, **keywords).coef
    assert_allclose(both.coef[:, 1], alone, atol=2e-3 * abs(alone).max())


def test_a_lasso_beside_a_dominant_column_keeps_the_right_features():
    rng = np.random.default_rng(6)
    X = np.c_[1e7 * rng.normal(size=200), rng.normal(size=(200, 12)) + rng.normal(size=(200, 1))]
    y = X[:, :4] @ [1, 2, -1, 1] + rng.normal(size=200)
    fit = fenchel.solve(X, y, penalty="l1", lambd=0.2)
    right = minimiser(X, y, "square", 0.2, 0, np.r_[fit.coef, fit.intercept])
    assert ((fit.coef == 0) == (right == 0)).all()
    assert_allclose(fit.coef, right, atol=2e-3)


@pytest.mark.parametrize("lambd", [1e-30, 1e-20, 1e-14, 1e-8, 1e8])
@pytest.mark.parametrize(
    ("n", "p", "seed"), [(25, 60, 7), (50, 700, 7), *((200, 30, seed) for seed in range(20))]
)
def test_a_ridge_of_any_strength_has_four_digits(n, p, seed, lambd):
    X, y = regression(seed, n, p)
    X *= np.geomspace(0.03, 30, p)
    X[:, 0] = X[:, 1] - X[:, 2]
    left, values, right = np.linalg.svd(X - X.mean(0), full_matrices=False)
    shrunk = np.where(values > 1e-12 * values[0], values / (values**2 + n * lambd), 0)
    exact = X.std(0) * (right.T @ (shrunk * (left.T @ y)))
    coef = fenchel.solve(X, y, lambd=lambd).coef
    assert_allclose(X.std(0) * coef, exact, atol=1e-4 * abs(exact).max())


@pytest.mark.parametrize("lambd", [0, 1e-9])
def test_a_weak_ridge_on_a_wide_operator_stays_in_the_span_of_the_rows(lambd):
    X, y = regression(15, 40, 400)
    X *= np.geomspace(1, 100, 400)
    centred = X - X.mean(0)
    right = (
        centred.T @ np.linalg.lstsq(centred @ centred.T + 40 * lambd * np.eye(40), y - y.mean())[0]
    )
    coef = fenchel.solve(aslinearoperator(X), y, lambd=lambd).coef
    assert_allclose(coef, right, atol=1e-4 * abs(right).max())


def test_a_large_constant_does_not_hide_the_rest():
    X, y = regression(8, 400, 40)
    fit = fenchel.solve(np.c_[X, np.ones(400)], y + 1e7, penalty="none", fit_intercept=False)
    assert_allclose(fit.coef[:-1], np.linalg.lstsq(X - X.mean(0), y)[0], atol=1e-5)


@pytest.mark.parametrize("layout", [np.array, sp.csc_array])
def test_a_huge_entry_where_the_loss_is_flat_changes_nothing(layout):
    X, y = regression(9)
    labels = y + 3 * np.random.default_rng(0).logistic(size=len(y)) > 0
    labels[0], X[0] = True, [0, 0, 1e4]
    right = fenchel.solve(X, labels, loss="logistic").coef
    X[0, 2] = 1e14
    assert_allclose(fenchel.solve(layout(X), labels, loss="logistic").coef, right, atol=2e-3)


@pytest.mark.parametrize("seed", range(5))
def test_tied_targets_leave_exact_zeros(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(150, 6))
    y = rng.poisson(0.3, 150) + 2.0 * (X[:, 0] > 0)
    X[:, 0] = X[:, 0] > 0
    fit = fenchel.solve(X, y, loss="absolute", penalty="l1", lambd=0.01)
    assert_allclose(fit.coef, [2, 0, 0, 0, 0, 0], rtol=1e-6, atol=0)


@pytest.mark.parametrize("seed", range(4))
def test_a_hinge_whose_best_model_is_constant(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(2000, 5))
    y = 0.1 * X[:, 0] + rng.logistic(size=2000) > 2
    # On a level that is split evenly, only the ridge holds the coefficient.
    X[:, 4], y[:2] = np.arange(2000) < 2, [True, False]
    X[:2, :4] = 0
    fit = fenchel.solve(X, y, loss="hinge")
    assert not fit.coef.any()
    assert fit.intercept == pytest.approx(-1)


def test_the_digits_follow_tol():
    X, y = regression(11, 3000, 100)
    X += X[:, :1]
    labels = y + 300 * np.random.default_rng(0).logistic(size=3000) > 0
    loose, usual, tight = (
        fenchel.solve(X, labels, loss="logistic", penalty="none", tol=tol)
        for tol in (1e-2, 1e-6, 1e-10)
    )
    assert loose.epochs < usual.epochs < tight.epochs
    assert_allclose(usual.coef, tight.coef, atol=1e-7 * abs(tight.coef).max())


def table(n, levels):
    """Unscaled numbers beside one-hot factors with rare levels, and a score that uses them all."""
    rng = np.random.default_rng(12)
    numbers = np.c_[rng.lognormal(10, 1, n), rng.uniform(1.6e9, 1.7e9, n), rng.exponential(1e-3, n)]
    codes = [(count ** rng.random(n)).astype(int) - 1 for count in levels]
    factors = sp.hstack([sp.csr_array((np.ones(n), (np.arange(n), code))) for code in codes])
    score = (numbers / numbers.std(0)).sum(1) + factors @ rng.normal(size=factors.shape[1])
    return sp.hstack([numbers, factors], "csr"), score - score.mean() + rng.standard_t(3, n)


@pytest.mark.parametrize(("dense", "levels"), [(True, (4, 12, 60)), (False, (4, 12, 1500))])
@pytest.mark.parametrize(
    ("loss", "penalty", "classes"),
    [
        ("multiclass-logistic", "l1", 4),
        ("sqhinge", "l2", 4),
        ("hinge", "l2", 2),
        ("hinge", "l1", 2),
        ("absolute", "none", 0),
        ("square", "none", 0),
    ],
)
def test_a_table_converges_and_certify_agrees(loss, penalty, classes, dense, levels):
    X, y = table(3000, levels)
    X = X.toarray() if dense else X
    y = np.argsort(np.argsort(y)) * classes // len(y) if classes else y
    fit = fenchel.solve(X, y, loss=loss, penalty=penalty)
    assert fit.status == "converged"
    proof = fenchel.certify(X, y, fit.coef, fit.intercept, loss=loss, penalty=penalty)
    assert proof.relative_gap <= 1e-6


def test_certify_proves_a_one_vs_all_hinge_on_unscaled_data():
    X, y = load_wine(return_X_y=True)
    fit = fenchel.solve(X, y, loss="hinge", lambd=1e-5)
    assert fenchel.certify(X, y, fit.coef, fit.intercept, loss="hinge", lambd=1e-5).gap <= 1e-6


@pytest.mark.parametrize("solver", ["fista", "miso", "qning-svrg", "slbfgs"])
@pytest.mark.parametrize("epochs", [3, 8, 21])
def test_a_fit_returns_the_best_model_that_it_has_checked(solver, epochs):
    X, y = regression(13, 300, 30)
    X += 10 * X[:, :1]
    with pytest.warns(ConvergenceWarning):
        fit = fenchel.solve(X, y, solver=solver, max_epochs=epochs, check_every=1, tol=1e-14)
    assert fit.status == "max_epochs"
    assert fit.objective <= fit.history.objective.min() * (1 + 1e-12)
    reached = np.mean((y - fit.predict(X)) ** 2) / 2 + fit.lambd * fit.coef @ fit.coef / 2
    assert fit.objective == pytest.approx(reached, rel=1e-12)


@pytest.mark.parametrize(
    ("model", "advice"),
    [
        (fenchel.LogisticRegression(max_iter=1), "Raise max_iter,"),
        (fenchel.LogisticRegressionCV(max_iter=1, Cs=2, cv=2), "Raise max_iter,"),
        (fenchel.GLM("binomial", max_iters=1), "Raise max_iters,"),
    ],
)
def test_a_warning_names_the_callers_own_parameter(model, advice):
    X, y = regression(14)
    with pytest.warns(ConvergenceWarning, match=advice):
        model.fit(X, y > 0)
