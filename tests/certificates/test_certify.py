"""`certify` at the points that best expose a false certificate."""

import numpy as np
import pytest
from cases import TARGETS, problem
from reference import Problem

import fenchel


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("penalty", ["none", "l2", "l1", "fused-lasso", "l1l2"])
def test_the_optimum_of_a_neighbouring_problem_is_not_certified(target, penalty):
    """Its gradient is right but for the intercept, or but for a factor."""
    q = problem(target, penalty)
    changes = [{"fit_intercept": False}] + [{"lambd": 2 * q.lambd}] * (penalty != "none")
    for change in changes:
        coef, intercept = Problem(q.X, q.y, q.keywords | change).solution
        q.assert_true(fenchel.certify(q.X, q.y, coef, intercept, **q.keywords), coef, intercept)


@pytest.mark.parametrize("penalty", ["l1", "l1l2", "l1linf", "group-lasso", "fused-lasso"])
@pytest.mark.parametrize("target", ["square", "multiclass"])
@pytest.mark.parametrize("distance", [1e-4, 0.03, 1])
def test_the_lipschitzing_trick_is_true_and_no_tighter(target, penalty, distance):
    q = problem(target, penalty)
    best, intercept = q.solution
    coef = best + distance * np.random.default_rng(0).normal(size=best.shape)
    proof = fenchel.certify(q.X, q.y, coef, intercept, method="lipschitz", **q.keywords)
    q.assert_true(proof, coef, intercept)
    assert proof.gap >= fenchel.certify(q.X, q.y, coef, intercept, **q.keywords).gap


def test_the_lipschitzing_trick_has_the_papers_value():
    q = problem("square", "l1", False)
    coef = np.full(8, 0.1)
    v = q.X.T @ (q.y - q.X @ coef) / len(q.y)
    radius = q.objective(coef, 0) / q.lambd
    expected = q.lambd * abs(coef).sum() - v @ coef + radius * max(abs(v).max() - q.lambd, 0)
    assert fenchel.certify(q.X, q.y, coef, method="lipschitz", **q.keywords).gap == pytest.approx(
        expected
    )


@pytest.mark.parametrize("penalty", ["l1-ball", "l2-ball", "l2-positive"])
def test_infeasible_coefficients_get_an_infinite_gap(penalty):
    q = problem("square", penalty)
    assert fenchel.certify(q.X, q.y, -np.ones(8), 0, **q.keywords).gap == np.inf


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"coef": [0, 0]}, "coef is for 2 features"),
        ({"intercept": np.nan}, "intercept contains NaN"),
        ({"method": "lipschitz"}, "needs a penalty that is a norm"),
        ({"method": "best"}, "unknown method"),
        ({"tol": 1e-3}, "no argument 'tol'"),
        ({"fit_intercept": True}, "no intercept is given"),
    ],
)
def test_bad_arguments(keywords, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fenchel.certify(np.eye(3), np.arange(3), **({"coef": np.zeros(3)} | keywords))
