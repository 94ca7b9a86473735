"""Any mix of edge cases, with any loss, penalty and layout, gets a true certificate or an error."""

import warnings

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from cases import PENALTIES, TARGETS, draw
from reference import Problem

import fenchel


def one_row(rng, X, y, keywords):
    return X[:1], y[:1]


def one_column(rng, X, y, keywords):
    return X[:, :1], y


def constant_and_duplicate_columns(rng, X, y, keywords):
    return np.c_[X, X[:, :1], np.full(len(X), 2.5), np.zeros(len(X))], y


def empty_rows(rng, X, y, keywords):
    return X * (rng.random((len(X), 1)) < 0.6), y


def separable(rng, X, y, keywords):
    return np.c_[X, np.reshape(y, (len(X), -1))[:, 0] - 0.5], y


def constant_target(rng, X, y, keywords):
    return X, np.full_like(y, y.flat[0])


def one_scale(rng, X, y, keywords):
    return X * 10.0 ** rng.integers(-12, 13), y


def mixed_scales(rng, X, y, keywords):
    return X * 10 ** rng.uniform(-12, 12, X.shape[1]), y


def large_means_in_float32(rng, X, y, keywords):
    return (X + 1e4).astype(np.float32), y


def zero_weights(rng, X, y, keywords):
    keywords["sample_weight"] = rng.exponential(size=len(X)) * (rng.random(len(X)) < 0.7)
    return X, y


EDGES = [
    one_row,
    one_column,
    constant_and_duplicate_columns,
    empty_rows,
    separable,
    constant_target,
    one_scale,
    mixed_scales,
    large_means_in_float32,
    zero_weights,
]
CAUSES = "single class|zero in every row|zero for every row"


def untidy(kind):
    """Each entry is stored as two halves, and the entries of a line come in no order."""

    def lay_out(X):
        tidy = kind(X)
        lines = np.repeat(np.arange(len(tidy.indptr) - 1), 2 * np.diff(tidy.indptr))
        order = np.argsort(lines + np.random.default_rng(0).random(len(lines)))
        parts = np.repeat(tidy.data / 2, 2)[order], np.repeat(tidy.indices, 2)[order]
        return kind((*parts, 2 * tidy.indptr), shape=X.shape)

    return lay_out


LAYOUTS = [np.array, np.asfortranarray, sp.csr_array, untidy(sp.csr_array), untidy(sp.csc_array)]


def edge_case(seed):
    rng = np.random.default_rng(seed)
    target, penalty = rng.choice(list(TARGETS)), rng.choice(list(PENALTIES))
    X, y = draw(target, rng, n=rng.choice([6, 40]), p=rng.choice([3, 12]))
    keywords = {"loss": TARGETS[target][0], "fit_intercept": seed % 3 > 0} | PENALTIES[penalty]
    for index in np.sort(rng.choice(len(EDGES), 2, replace=False)):
        X, y = EDGES[index](rng, X, y, keywords)
    if "groups" in keywords:
        keywords["groups"] = np.arange(X.shape[1]) // 2
    return X, LAYOUTS[rng.integers(len(LAYOUTS))](X), y, keywords


def is_extreme(X):
    sizes = abs(X).max(0)
    return ((sizes > 1e8) | ((sizes < 1e-8) & (sizes > 0))).any()


@pytest.mark.parametrize("seed", range(400))
def test_a_true_certificate_or_a_clear_error(seed):
    X, given, y, keywords = edge_case(seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a warning comes with a gap, which has to be true too
        try:
            result = fenchel.solve(given, y, **keywords)
        except ValueError:
            with pytest.raises(ValueError, match=CAUSES):
                fenchel.solve(given, y, **keywords)
            return
        q = Problem(X, y, keywords)
        objective = q.objective(result.coef, result.intercept)
        try:
            optimum = q.optimum
        except (cp.SolverError, TypeError, ValueError):  # these scales are too much for it
            optimum = q.objective(q.feasible(0 * result.coef), result.intercept)
    # NumPy's own sums round too, by a few units in the last place of their largest terms.
    terms = (abs(X) @ abs(result.coef)).max() + abs(np.max(result.intercept)) + abs(y).max()
    rounding = 1e-14 * (terms + abs(objective))
    assert abs(result.objective - objective) <= result.gap + rounding
    assert result.gap >= objective - optimum - rounding
    # Only where double precision runs out may a fit end without its proof.
    assert result.converged or is_extreme(X)
