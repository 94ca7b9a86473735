"""Unscaled, dependent, separable and degenerate data get a true certificate under the defaults."""

import numpy as np
import pytest
import scipy.sparse as sp
from cases import PENALTIES, TARGETS, draw
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import Problem
from sklearn.datasets import load_breast_cancer, load_digits, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

import fenchel

SINGLE = [name for name in TARGETS if "-vs-" not in name]


def test_unscaled_measurements_match_scikit_learn():
    X, y = load_breast_cancer(return_X_y=True)
    theirs = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(X, y)
    ours = fenchel.solve(X, y, loss="logistic", tol=1e-12)
    np.testing.assert_allclose(ours.coef, theirs.coef_[0], atol=1e-5)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.sampled_from(SINGLE), st.integers(0, 999), st.booleans())
def test_without_a_penalty_the_columns_scale_does_not_matter(target, seed, sparse):
    rng = np.random.default_rng(seed)
    X, y = draw(target, rng, n=200)
    scaled = X * 10.0 ** rng.uniform(-12, 12, X.shape[1])
    options = {"loss": TARGETS[target][0], "penalty": "none"}
    plain = fenchel.solve(X, y, **options)
    result = fenchel.solve(sp.csr_array(scaled) if sparse else scaled, y, **options)
    assert -plain.gap - 1e-12 <= result.objective - plain.objective <= result.gap + 1e-12


@pytest.mark.parametrize("target", SINGLE)
@pytest.mark.parametrize("penalty", ["l2", "l1"])
def test_a_column_of_timestamps(target, penalty):
    """Rounding in its gradient dwarfs its penalty, so it counts as unpenalised."""
    X, y = draw(target, np.random.default_rng(1), n=300)
    options = {"loss": TARGETS[target][0], "penalty": penalty, "lambd": 1e-3}
    free = fenchel.solve(X, y, penalty_factor=[0] + [1] * 7, **options)
    X[:, 0] = 1.7e12 + 1e11 * X[:, 0]
    result = fenchel.solve(X, y, **options)
    assert -free.gap - 1e-12 <= result.objective - free.objective <= result.gap + 1e-12


@pytest.mark.parametrize("layout", [np.array, sp.csc_array])
@pytest.mark.parametrize("penalty", ["none", "l2", "l1"])
def test_large_column_means_in_single_precision(layout, penalty):
    X, y = draw("logistic", np.random.default_rng(2), n=200)
    X = (X + 1e4).astype(np.float32)
    keywords = {"loss": "logistic"} | PENALTIES[penalty]
    result = fenchel.solve(layout(X), y, **keywords)
    optimum = Problem(X.astype(float) - 1e4, y, keywords).optimum
    assert -1e-9 <= result.objective - optimum <= result.gap


@pytest.mark.parametrize("target", SINGLE)
@pytest.mark.parametrize("penalty", ["none", "l2", "l1", "fused-lasso"])
def test_constant_empty_and_duplicate_columns(target, penalty):
    X, y = draw(target, np.random.default_rng(3))
    X[:, 1], X[:, 2], X[:, 3], X[::9] = X[:, 0], 0, 0, 0
    X[:, 3] = 0.7
    q = Problem(X, y, {"loss": TARGETS[target][0]} | PENALTIES[penalty])
    q.assert_solved(fenchel.solve(X, y, **q.keywords))


@pytest.mark.parametrize("target", SINGLE)
@pytest.mark.parametrize("penalty", ["l2", "l1", "l1l2", "l1-ball"])
@pytest.mark.parametrize("layout", [np.array, np.asfortranarray, sp.csr_array])
def test_more_features_than_samples(target, penalty, layout):
    X, y = draw(target, np.random.default_rng(4), n=30, p=250)
    q = Problem(X, y, {"loss": TARGETS[target][0]} | PENALTIES[penalty])
    q.assert_solved(fenchel.solve(layout(X), y, **q.keywords))


def test_a_weak_lasso_on_wide_data():
    X, y = draw("square", np.random.default_rng(5), n=60, p=400)
    q = Problem(X, y, {"penalty": "l1", "lambd": 1e-5})
    q.assert_solved(fenchel.solve(X, y, **q.keywords))


@pytest.mark.parametrize("distance", [1e-5, 1e-9, 1e-12])
def test_nearly_equal_columns_give_no_false_proof(distance):
    """y lies along the columns' difference, so the optimum is far below the one-column fit."""
    rng = np.random.default_rng(6)
    a, b = rng.normal(size=(2, 100))
    X, y = np.c_[a, a + distance * b], b + 0.1 * rng.normal(size=100)
    optimum = np.linalg.lstsq(np.c_[a, X[:, 1] - a] / [1, distance], y)[1][0] / 200
    proof = fenchel.certify(X, y, [a @ y / (a @ a), 0], penalty="none")
    assert proof.gap >= 0.999 * (proof.objective - optimum) > 0.3


@pytest.mark.parametrize("loss", ["sqhinge", "safe-logistic", "hinge", "logistic"])
def test_separable_classes_without_a_penalty(loss, recwarn):
    X = np.random.default_rng(7).normal(size=(80, 3))
    y = X[:, 0] > X[:, 1]
    result = fenchel.solve(X, y, loss=loss, penalty="none")
    assert result.converged
    assert result.objective <= result.gap < 1e-11
    np.testing.assert_array_equal(result.predict(X), y)
    assert ["separable" in str(w.message) for w in recwarn] == [True] * (loss == "logistic")


@pytest.mark.parametrize("loss", ["logistic", "poisson"])
def test_an_indicator_seen_with_one_outcome_only(loss):
    X, y = draw(loss, np.random.default_rng(8), n=200)
    X[:, 0] = (y == 0) & (np.arange(200) < 40)
    result = fenchel.solve(X, y, loss=loss, penalty="none")
    rest = X[:, 0] == 0
    infimum = rest.mean() * Problem(X[rest, 1:], y[rest], {"loss": loss, "penalty": "none"}).optimum
    assert -1e-9 <= result.objective - infimum <= result.gap + 1e-12


@pytest.mark.parametrize("load", [load_iris, load_digits])
def test_a_class_without_weight(load):
    X, y = load(return_X_y=True)
    result = fenchel.solve(X, y, loss="multiclass-logistic", sample_weight=y != 2)
    without = fenchel.solve(X[y != 2], y[y != 2], loss="multiclass-logistic")
    assert -without.gap <= result.objective - without.objective <= result.gap
    assert 2 not in result.predict(X)


@pytest.mark.parametrize("loss", ["square", "absolute", "huber", "poisson"])
@pytest.mark.parametrize("penalty", ["none", "l2", "l1"])
@pytest.mark.parametrize("rows", [1, 40])
def test_a_constant_target(loss, penalty, rows):
    X = np.random.default_rng(9).normal(size=(rows, 3))
    result = fenchel.solve(X, np.full(rows, 3.7), loss=loss, penalty=penalty)
    np.testing.assert_allclose(result.predict(X), 3.7, rtol=1e-9)


@pytest.mark.parametrize("loss", ["square", "absolute", "huber"])
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_unit_of_y_does_not_matter(loss, unit):
    X, y = draw("square", np.random.default_rng(10))
    plain = fenchel.solve(X, y, loss=loss, penalty="none")
    delta = {"delta": unit} if loss == "huber" else {}
    scaled = fenchel.solve(X, unit * y, loss=loss, penalty="none", **delta)
    assert scaled.objective / unit ** (1 if loss == "absolute" else 2) == pytest.approx(
        plain.objective, rel=2e-6
    )


def test_huber_far_below_the_noise():
    X, y = draw("square", np.random.default_rng(11), n=200)
    result = fenchel.solve(X, 1e6 * y, loss="huber", penalty="none")
    median = Problem(X, y, {"loss": "absolute", "penalty": "none"}).optimum
    assert result.objective == pytest.approx(1e6 * median - 0.5, rel=2e-6)


def test_rounding_is_reported_as_the_limit():
    X, y = draw("square", np.random.default_rng(12))
    with pytest.warns(ConvergenceWarning, match="rounding"):
        result = fenchel.solve(X, y + 1e12)
    assert result.gap >= result.objective - fenchel.solve(X, (y + 1e12) - 1e12).objective


@pytest.mark.parametrize("start", [1e3, -1e3, 30])
@pytest.mark.parametrize("loss", ["poisson", "logistic"])
def test_no_start_overflows(start, loss):
    X, y = draw(loss, np.random.default_rng(13))
    X[:, 0] = 4000 + 1500 * X[:, 0]
    best = fenchel.solve(X, y, loss=loss)
    result = fenchel.solve(X, y, loss=loss, init=np.full(8, start))
    assert -best.gap <= result.objective - best.objective <= result.gap


def test_a_poisson_offset_too_large_to_exponentiate():
    X, y = draw("poisson", np.random.default_rng(14))
    plain = fenchel.solve(X, y, loss="poisson")
    shifted = fenchel.solve(X, y, loss="poisson", offset=np.full(len(y), 2000.0))
    assert shifted.intercept == pytest.approx(plain.intercept - 2000, abs=1e-3)


@pytest.mark.parametrize("target", SINGLE)
def test_a_penalty_so_strong_that_no_feature_joins(target):
    X, y = draw(target, np.random.default_rng(15), n=30, p=60)
    q = Problem(X, np.ceil(y), {"loss": TARGETS[target][0], "penalty": "l1", "lambd": 100.0})
    result = fenchel.solve(X, q.y, **q.keywords)
    q.assert_solved(result)
    assert not result.coef.any()
