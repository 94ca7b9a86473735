"""Paths: where they start, and a true certificate at every lambda."""

import numpy as np
import pytest
import scipy.sparse as sp
from cases import PENALTIES, TARGETS, VARIANTS, draw, problem
from reference import Problem
from sklearn.linear_model import enet_path

import fenchel

WEIGHTED = [name for name in PENALTIES if name != "none" and "ball" not in name]
WEIGHTED += ["l1-factor", "l1-box", "group-lasso-sparse", "l1l2-all", "fused-lasso-sparse"]


def without_lambd(q):
    return {name: value for name, value in q.keywords.items() if name != "lambd"}


@pytest.mark.parametrize("penalty", WEIGHTED)
@pytest.mark.parametrize("target", TARGETS)
def test_every_loss_and_penalty(target, penalty):
    q = problem(target, penalty)
    path = fenchel.path(q.X, q.y, n_lambdas=8, **without_lambd(q))
    assert path.converged.all()
    assert (np.diff(path.lambds) < 0).all()
    for i in (0, 3):
        Problem(q.X, q.y, q.keywords | {"lambd": path.lambds[i]}).assert_solved(path[i])


@pytest.mark.parametrize(
    "penalty",
    [
        "l1",
        "elastic-net",
        "l1l2",
        "l1linf",
        "group-lasso",
        "l1-factor",
        "l1-positive",
        "group-lasso-sparse",
        "fused-lasso",
    ],
)
@pytest.mark.parametrize("target", ["square", "logistic", "multiclass", "poisson"])
def test_the_first_lambda_is_the_least_that_zeroes_the_penalised_part(target, penalty):
    q = problem(target, penalty)
    path = fenchel.path(q.X, q.y, n_lambdas=2, lambda_min_ratio=0.99, tol=1e-10, **without_lambd(q))
    penalised = path.coef[:, (PENALTIES | VARIANTS)[penalty].get("penalty_factor", np.ones(8)) > 0]
    if penalty == "fused-lasso":
        penalised = np.diff(penalised, axis=1)
    assert not penalised[0].any()
    assert penalised[1].any()


@pytest.mark.parametrize("layout", [np.array, np.asfortranarray, sp.csr_array, sp.csc_array])
@pytest.mark.parametrize("l1_ratio", [1, 0.5])
def test_a_wide_path_matches_scikit_learn(layout, l1_ratio):
    """Wide enough for screening and for reuse of the Gram matrix."""
    X, y = draw("square", np.random.default_rng(0), n=80, p=1500, density=0.9)
    path = fenchel.path(
        layout(X), y, penalty="elastic-net", lambd2_ratio=1 / l1_ratio - 1, n_lambdas=40,
        lambda_min_ratio=0.05, fit_intercept=False, tol=1e-11,
    )  # fmt: skip
    expected = enet_path(
        X, y, l1_ratio=l1_ratio, alphas=path.lambds / l1_ratio, tol=1e-12, max_iter=10**5
    )[1].T
    np.testing.assert_allclose(path.coef, expected, atol=1e-5)
    np.testing.assert_array_equal(path.coef != 0, abs(expected) > 1e-12)
    assert path.sparse_coef.nnz == np.count_nonzero(path.coef)


def test_lambdas_keep_the_callers_order_and_predictions_their_shape():
    X, y = draw("multiclass", np.random.default_rng(1))
    labels = np.array(["a", "b", "c"])[y]
    path = fenchel.path(X, labels, loss="multiclass-logistic", lambds=[0.01, 0.1, 0.001, 0.03])
    assert path.lambds.tolist() == [0.01, 0.1, 0.001, 0.03]
    assert (path.coef.shape, path.intercept.shape) == ((4, 8, 3), (4, 3))
    for i, lambd in enumerate(path.lambds):
        alone = fenchel.solve(X, labels, loss="multiclass-logistic", penalty="l1", lambd=lambd)
        assert path.objective[i] == pytest.approx(alone.objective, rel=2e-6)
        np.testing.assert_array_equal(path.predict(X)[i], path[i].predict(X))


def test_a_path_of_radii():
    q = problem("logistic", "l1-ball")
    path = fenchel.path(q.X, q.y, lambds=[2, 0.8, 0.1], **without_lambd(q))
    q.assert_solved(path[1])


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"penalty": "none"}, "has no lambd"),
        ({"penalty": "l1-ball"}, "needs its radii"),
        ({"lambd": 1}, "no argument 'lambd'"),
        ({"lambds": []}, "lambds is empty"),
        ({"lambds": [1, -1]}, "lambds must not be negative"),
        ({"lambds": [1], "n_lambdas": 3}, "n_lambdas or lambda_min_ratio is set"),
        ({"n_lambdas": 0}, "n_lambdas must be"),
        ({"lambda_min_ratio": 2}, "lambda_min_ratio must be"),
    ],
)
def test_bad_arguments(keywords, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fenchel.path(np.eye(3), np.arange(3), **keywords)
