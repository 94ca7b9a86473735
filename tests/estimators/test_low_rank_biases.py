"""Biases against cvxpy, and the search for the penalties on planted matrices."""

import cvxpy as cp
import numpy as np
import pytest
from low_rank_data import as_sparse, planted, ridges, summed_loss
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

from fenchel import LowRankModel, LowRankModelCV


def with_effects(loss, m, n, rank, noise=0.3, seed=0):
    A = planted(loss, m, n, rank, 0.4, noise, seed)[0]
    rng = np.random.default_rng(seed)
    if loss == "logistic":
        return np.where(rng.random((m, 1)) * rng.random(n) > 0.4, np.abs(A), A)
    return A + 30 + rng.normal(size=(m, 1)) + rng.normal(size=n)


def convex_optimum(model, A):
    m, n = A.shape
    Z, a, b = cp.Variable((m, n)), cp.Variable((m, 1)), cp.Variable((1, n))
    scores = Z + model.mean_ + a @ np.ones((1, n)) + np.ones((m, 1)) @ b
    penalty = np.sqrt(model.lambda_x * model.lambda_y) * cp.normNuc(Z)
    penalty += model.lambda_bias / 2 * (cp.sum_squares(a) + cp.sum_squares(b))
    best = cp.Problem(cp.Minimize(summed_loss(model.loss, A, scores) + penalty)).solve(cp.CLARABEL)
    return best, a.value.ravel(), b.value.ravel()


@pytest.mark.filterwarnings("ignore:The fit stopped at max_iters")
@pytest.mark.parametrize("loss", ["square", "absolute", "logistic"])
def test_the_fit_and_its_gap_are_those_of_the_convex_problem(loss):
    A = with_effects(loss, 12, 9, 2)
    A[3] = A[:, 5] = np.nan
    model = LowRankModel(9, loss, 1, 0, 2, biases=True, lambda_bias=0.7).fit(A)
    best, rows, columns = convex_optimum(model, A)
    assert model.objective_ == pytest.approx(best, rel=1e-5)
    assert model.relative_gap_ <= (1e-2 if loss == "absolute" else 1e-6)
    assert_allclose(model.row_effects_, rows, atol=2e-3 if loss != "absolute" else 5e-2)
    assert_allclose(model.column_effects_, columns, atol=2e-3 if loss != "absolute" else 5e-2)
    assert (np.diff(model.history_) <= 0).all()
    for sweeps in (1, 4, 8):
        model.set_params(max_iters=sweeps).fit(A)
        assert model.objective_ - model.dual_gap_ <= best * (1 + 1e-7)


@pytest.mark.parametrize("more", [{}, {"alpha_x": 0.5}, {"nonnegative": True}], ids=str)
def test_the_factors_hold_the_whole_model(more):
    A = with_effects("square", 30, 20, 2)
    model = LowRankModel(2, biases=True, tol=1e-10, **more).fit(A)
    whole = model.X_[:, :2] @ model.Y_[:2] + model.row_effects_[:, None] + model.column_effects_
    assert model.mean_ == pytest.approx(np.nanmean(A))
    assert_allclose(model.inverse_transform(model.X_), model.mean_ + whole)
    assert_allclose(model.transform(A), model.X_, atol=1e-3)
    assert model.score(A) == pytest.approx(-np.nanmean((A - model.mean_ - whole) ** 2))
    assert model.set_params(warm_start=True).fit(A).history_[0] == pytest.approx(model.objective_)
    assert model.set_params(biases=False, tol=1e-3).fit(A).X_.shape == (30, 2)


def test_weak_penalties_do_not_slow_the_biases():
    A = with_effects("square", 200, 100, 3)
    assert LowRankModel(3, biases=True, lambda_bias=1e-3, **ridges(1e-2)).fit(A).n_iter_ < 40


def held_out(A):
    is_held = np.random.default_rng(1).random(A.shape) < 0.2
    return np.where(is_held, np.nan, A), np.where(is_held, A, np.nan)


@pytest.mark.parametrize(("rank", "noise"), [(0, 1.0), (3, 1.0), (3, 0.01)])
def test_the_search_comes_near_the_noise(rank, noise):
    train, test = held_out(with_effects("square", 150, 100, rank, noise))
    model = LowRankModelCV().fit(train)
    assert np.sqrt(-model.score(test)) < (1.15 if rank else 1.05) * noise + 0.01
    assert model.lambda_ == model.lambdas_[model.scores_.argmax()]


@pytest.mark.parametrize("loss", ["absolute", "logistic"])
def test_the_search_beats_the_effects_alone(loss):
    train, test = held_out(with_effects(loss, 60, 50, 2))
    effects = LowRankModel(1, loss, biases=True, **ridges(1e4)).fit(train)
    assert LowRankModelCV(3, loss, tol=1e-4).fit(train).score(test) > effects.score(test)


def test_the_search_does_not_depend_on_the_format():
    A = with_effects("square", 30, 20, 2)
    models = [LowRankModelCV(3, lambdas=[1, 9, 3]).fit(form) for form in (A, as_sparse(A).tocsc())]
    assert_array_equal(models[0].X_, models[1].X_)
    assert models[0].lambdas_.tolist() == [9, 3, 1]


def test_score_refuses_other_rows():
    A = with_effects("square", 30, 20, 2)
    with pytest.raises(ValueError, match="transform"):
        LowRankModel(2, biases=True).fit(A).score(A[:5])


@parametrize_with_checks([LowRankModelCV(2, lambdas=3)])
def test_scikit_learn_check(estimator, check):
    check(estimator)
