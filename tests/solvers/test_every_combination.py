"""Every loss, penalty and solver against cvxpy: the fit converges, and no gap is ever too small."""

import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from cases import CYANURE, OTHERS, PENALTIES, TARGETS, VARIANTS, combinations, draw, problem
from reference import Problem
from sklearn.exceptions import ConvergenceWarning

import fenchel

CYANURE_LOSSES = ("square", "logistic", "sqhinge", "safe-logistic", "multiclass-logistic")


def check(q, X, solver):
    result = fenchel.solve(X, q.y, solver=solver, **q.keywords)
    q.assert_solved(result)
    assert solver in ("auto", result.solver)
    assert result.objective <= result.history.objective.min() + 1e-12 * abs(result.objective)
    errors = result.history.objective - q.optimum
    assert (result.history.gap >= errors - 1e-12 * (result.history.objective - q.floor)).all()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        early = fenchel.solve(X, q.y, solver=solver, max_epochs=1, **q.keywords)
    q.assert_true(early, early.coef, early.intercept)


@pytest.mark.parametrize(("target", "penalty", "intercept"), combinations(PENALTIES | VARIANTS))
def test_auto(target, penalty, intercept):
    q = problem(target, penalty, intercept)
    for X in (q.X, np.asfortranarray(q.X), sp.csr_array(q.X), sp.csc_array(q.X)):
        check(q, X, "auto")


@pytest.mark.parametrize("target", ["square", "logistic", "poisson", "quantile", "multiclass"])
@pytest.mark.parametrize(
    ("n", "p", "penalty"),
    [(2500, 24, "l2"), (2500, 24, "elastic-net"), (100, 400, "l1"), (100, 400, "group-lasso")],
)
def test_auto_at_sizes_with_sampled_hessians_and_working_sets(target, n, p, penalty):
    X, y = draw(target, np.random.default_rng(p), n, p, density=0.15)
    keywords = {"loss": TARGETS[target][0]} | PENALTIES[penalty] | {"lambd": 0.01}
    q = Problem(X, y, keywords | ({"groups": np.arange(p) // 4} if "groups" in keywords else {}))
    right = X.std(0)[:, None] * q.solution[0]
    for layout in (np.array, np.asfortranarray, sp.csr_array, sp.csc_array):
        result = fenchel.solve(layout(X), y, **q.keywords)
        q.assert_solved(result)
        coef = X.std(0)[:, None] * result.coef.reshape(p, -1)
        assert abs(coef - right).max() <= 1e-3 * abs(right).max() + 1e-9


def solvers_of(q):
    """The named solvers that take the problem. Cyanure's must take all of Cyanure's losses."""
    for solver in CYANURE + OTHERS:
        try:
            fenchel.solve(q.X, q.y, solver=solver, callback=lambda _: True, **q.keywords)
        except ValueError as error:
            if f"solver '{solver}' needs" not in str(error):
                raise
            assert solver in OTHERS or q.loss not in CYANURE_LOSSES
        else:
            yield solver


@pytest.mark.parametrize(("target", "penalty", "intercept"), combinations(PENALTIES | VARIANTS))
def test_named_solvers(target, penalty, intercept, subtests):
    q = problem(target, penalty, intercept)
    layouts = (q.X, sp.csr_array(q.X)) if penalty in PENALTIES else (sp.csc_array(q.X),)
    for solver in solvers_of(q):
        for X in layouts:
            with subtests.test(solver=solver):
                check(q, X, solver)


@pytest.mark.parametrize(("target", "penalty", "intercept"), combinations(PENALTIES))
def test_a_wrong_start_leads_to_the_same_optimum(target, penalty, intercept, subtests):
    q = problem(target, penalty, intercept)
    start = 0.3 * np.random.default_rng(0).normal(size=q.solution[0].shape)
    for solver in ("auto", *solvers_of(q)):
        with subtests.test(solver=solver):
            q.assert_solved(fenchel.solve(q.X, q.y, solver=solver, init=start, **q.keywords))


@pytest.mark.parametrize(("target", "penalty", "intercept"), combinations(PENALTIES | VARIANTS))
def test_certify_is_true_everywhere_and_tight_nearby(target, penalty, intercept):
    q = problem(target, penalty, intercept)
    rng = np.random.default_rng(0)
    best, best_intercept = q.solution
    for distance in (0, 1e-6, 1e-3, 0.03, 3):
        coef = q.feasible(best + distance * rng.normal(size=best.shape))
        b = best_intercept + distance * rng.normal(size=best.shape[1]) if intercept else None
        proof = fenchel.certify(q.X, q.y, coef, b, **q.keywords)
        q.assert_true(proof, coef, b)
        assert proof.gap <= 1.05 * (proof.objective - q.optimum) + 1e-7 * (q.optimum - q.floor)
