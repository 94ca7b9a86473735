"""On awkward data, a default fit converges and has the digits that the docs promise."""

import numpy as np
import pytest
import scipy.sparse as sp
from exact import minimiser, non_smooth_minimiser

import fenchel

LAYOUTS = [np.array, np.asfortranarray, sp.csr_array, sp.csc_array]


def plain(rng, X):
    return X


def units(rng, X):
    return X * 10 ** rng.uniform(-5, 5, X.shape[1])


def small_features(rng, X):
    return X * 10 ** rng.uniform(-6, -2)


def large_means(rng, X):
    return X + 10 ** rng.uniform(0, 5, X.shape[1])


def rare_levels(rng, X):
    rows = np.arange(len(X))
    return np.c_[X[:, 2:], rows < 7, (rows >= 7) & (rows < 12)]


def near_dependence(rng, X):
    return np.c_[X[:, :1] + X[:, 1:2] + 10 ** rng.uniform(-6, -2) * X[:, -1:], X[:, :-1]]


FEATURES = [plain, units, small_features, large_means, rare_levels, near_dependence]


def draw(seed, losses):
    rng = np.random.default_rng(seed)
    loss, n, p = rng.choice(losses), rng.choice([91, 201]), rng.choice([3, 7])
    Z = rng.normal(size=(n, p)) + 0.5 * rng.normal(size=(n, 1))
    z = Z @ (rng.normal(size=p) * (np.arange(p) % 3 < 2)) / np.sqrt(p)
    X = FEATURES[seed % len(FEATURES)](rng, Z)
    if loss == "poisson":
        y = rng.poisson(np.exp(0.5 * z + rng.choice([0, 8]))).astype(float)
        y[[0, 7]] += 1  # each rare level has an event
    elif loss in ("logistic", "sqhinge", "hinge"):
        y = np.sign(z + rng.logistic(size=n))
        y[[0, 1, 7, 8]] = 1, -1, 1, -1
    else:
        y = z + rng.choice([0.01, 1]) * rng.normal(size=n) + rng.choice([0, 1e4])
        if loss != "square" and rng.random() < 0.5:
            y[-rng.integers(1, 10) :] = rng.choice([-9999, 2**31 - 1, 1e37])
    penalty = rng.choice(["none", "l2", "l2", "l1", "elastic-net"])
    strength = 10 ** (rng.uniform(-10, 10) if penalty == "l2" else rng.uniform(-10, 1))
    l1 = strength * (penalty in ("l1", "elastic-net"))
    l2 = {"l2": strength, "elastic-net": 10 ** rng.uniform(-10, 10)}.get(penalty, 0.0)
    keywords = {"loss": str(loss), "penalty": str(penalty), "lambd": l1 or l2, "lambd2": l1 and l2}
    keywords["offset"] = 0.3 * rng.normal(size=n) * (rng.random() < 0.3)
    fit = fenchel.solve(LAYOUTS[rng.integers(4)](X), y, **keywords)
    return X, y, l1, l2, keywords, fit


def assert_digits(X, coef, right, error):
    assert abs(X.std(0) * (coef - right)).max() <= error * abs(X.std(0) * right).max()


@pytest.mark.parametrize("seed", range(300))
def test_smooth_losses(seed):
    X, y, l1, l2, keywords, fit = draw(seed, ["square", "logistic", "poisson", "sqhinge", "huber"])
    assert fit.converged
    loss = keywords["loss"]
    right = minimiser(X, y, loss, l1, l2, np.r_[fit.coef, fit.intercept], keywords["offset"])
    error = 1e-7 if l1 == l2 == 0 else 1e-4 if loss == "square" and l1 == 0 else 1e-3
    assert_digits(X, fit.coef, right, error)
    assert not fit.coef[right == 0].any()


@pytest.mark.parametrize("seed", range(72))
def test_non_smooth_losses(seed):
    X, y, l1, l2, keywords, fit = draw(seed, ["absolute", "hinge"])
    assert fit.converged
    right = non_smooth_minimiser(X, y, keywords["loss"], l1, l2, keywords["offset"])
    if right is not None:
        assert_digits(X, fit.coef, right, 1e-3)
        assert l1 == 0 or not fit.coef[right == 0].any()
