"""The multinomial loss on dense features, which `auto` gives to `softmax-newton`."""

import multiprocessing

import numpy as np
import pytest
import scipy.sparse as sp
from memory import needs_linux, peak_growth
from sklearn.linear_model import LogisticRegression

import fenchel


def embeddings(n=1500, p=80, classes=20, signal=0.5):
    """Class centres plus noise, with a decaying spectrum and a common mean."""
    rng = np.random.default_rng(0)
    y = rng.permutation(np.arange(n) % classes)
    mix = np.linalg.qr(rng.normal(size=(p, p)))[0] / np.sqrt(np.arange(1, p + 1))[:, None]
    X = (rng.normal(size=(n, p)) + signal * rng.normal(size=(classes, p))[y]) @ (3 * mix)
    return (X + rng.normal(size=p)).astype(np.float32), y


X, Y = embeddings()
WEIGHTS = np.random.default_rng(1).exponential(size=len(Y)) * (np.arange(len(Y)) % 7 > 0)


def solve(X, y=Y, lambd=1e-4, **options):
    fit = fenchel.solve(X, y, loss="multiclass-logistic", lambd=lambd, **options)
    assert fit.converged
    assert fit.solver == "softmax-newton"
    return fit


def assert_same_coefficients(ours, theirs, share=1e-3):
    np.testing.assert_allclose(ours, theirs, atol=share * np.abs(theirs).max())


@pytest.mark.parametrize(
    ("C", "intercept", "weights"),
    [(0.01, True, None), (100, True, None), (1, False, None), (1, True, WEIGHTS)],
)
def test_against_scikit_learn(C, intercept, weights):
    total = len(Y) if weights is None else weights.sum()
    fit = solve(X, lambd=1 / (C * total), fit_intercept=intercept, sample_weight=weights)
    twin = LogisticRegression(C=C, fit_intercept=intercept, solver="newton-cg", tol=1e-11)
    twin.fit(X.astype(float), Y, weights)
    assert_same_coefficients(fit.coef, twin.coef_.T)
    assert fit.epochs < 120


@pytest.mark.parametrize(
    "stored",
    [np.float64, np.asfortranarray, lambda X: np.asfortranarray(X, float), sp.csr_array],
)
def test_every_layout_gives_the_same_model(stored):
    narrow = X[:, :77]  # not a whole number of vectors, and with a gap between the rows
    fit = solve(stored(narrow), solver="softmax-newton")
    assert_same_coefficients(fit.coef, solve(narrow).coef)


@pytest.mark.parametrize(("unit", "mean"), [(1e-30, 0), (1e30, 0), (1, 1e4)])
def test_columns_that_floats_cannot_hold(unit, mean):
    fit = solve(unit * X.astype(float) + mean, lambd=1e-4 * unit**2)
    assert_same_coefficients(unit * fit.coef, solve(X).coef)


def test_floats_do_not_limit_the_digits():
    offset = np.random.default_rng(2).normal(size=(len(Y), 20))
    options = {"tol": 1e-12, "offset": offset, "penalty_factor": np.geomspace(0.1, 10, 80)}
    twin = fenchel.solve(
        X, Y, loss="multiclass-logistic", lambd=1e-4, solver="quasi-newton", **options
    )
    assert_same_coefficients(solve(X, **options).coef, twin.coef, 1e-5)


def test_classes_of_very_different_sizes():
    kept = np.random.default_rng(3).random(len(Y)) < 0.8**Y
    kept[np.unique(Y, return_index=True)[1]] = True
    fit = solve(X[kept], Y[kept], solver="softmax-newton")
    twin = LogisticRegression(C=1e4 / kept.sum(), solver="newton-cg", tol=1e-11)
    assert_same_coefficients(fit.coef, twin.fit(X[kept].astype(float), Y[kept]).coef_.T)


def test_classes_that_spread_in_different_directions():
    """One scatter matrix cannot precondition them all, so each class gets its own."""
    rng = np.random.default_rng(4)
    y = np.arange(6000) % 10
    spreads = np.repeat(10 ** rng.uniform(-2, 0, (5, 60)), 2, axis=0)
    pixels = (rng.normal(size=(6000, 60)) + 0.3 * rng.normal(size=(10, 60))[y]) * spreads[y]
    assert solve(pixels, y, lambd=1e-6, solver="softmax-newton").epochs < 150


def test_a_wild_start_costs_little():
    wild = 100 * np.random.default_rng(5).normal(size=(80, 20))
    assert solve(X, init=wild).epochs < 2 * solve(X).epochs


def test_a_path_agrees_with_single_fits():
    lambds = np.geomspace(1, 1e-7, 8)
    path = fenchel.path(X, Y, loss="multiclass-logistic", penalty="l2", lambds=lambds)
    assert path.converged.all()
    for place in (0, 4, 7):
        assert_same_coefficients(path[place].coef, solve(X, lambd=lambds[place]).coef, 2e-3)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_fit_repeats_bit_for_bit(threads):
    first, second = (solve(X.copy(), n_threads=threads) for _ in range(2))
    np.testing.assert_array_equal(first.coef, second.coef)


def doubles_for_each_row_and_class():
    X, y = embeddings(12_000, 50, 400, signal=1)
    return peak_growth(lambda: solve(X, y, lambd=1e-3, n_threads=2)) / (8 * 12_000 * 400)


@needs_linux
def test_only_the_scores_and_slopes_are_kept():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(doubles_for_each_row_and_class) < 2.6


def test_a_very_weak_ridge_on_classes_that_can_be_told_apart():
    X, y = embeddings(signal=1)
    fit = solve(X, y, lambd=1e-4 / len(y))
    twin = LogisticRegression(C=1e4, solver="newton-cholesky", tol=1e-14, max_iter=1000)
    assert_same_coefficients(fit.coef, twin.fit(X.astype(float), y).coef_.T)
    assert fit.epochs < 60
