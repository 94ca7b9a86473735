"""LowRankModel against closed forms, cvxpy, scikit-learn and planted factors."""

import copy
import pickle
import time

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from low_rank_data import LOSSES, as_sparse, planted, ridges, summed_loss
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from fenchel import LowRankModel

stops_short = pytest.mark.filterwarnings("ignore:The fit stopped at max_iters")


def elastic_net(factor, strength, alpha):
    return strength * ((1 - alpha) / 2 * cp.sum_squares(factor) + alpha * cp.sum(cp.abs(factor)))


def objective(model, A, X, Y):
    return (
        summed_loss(model.loss, A, X @ Y)
        + elastic_net(X, model.lambda_x, model.alpha_x)
        + elastic_net(Y, model.lambda_y, model.alpha_y)
    )


def least_over_x(model, A):
    X = cp.Variable((len(A), model.rank), nonneg=model.nonnegative)
    return cp.Problem(cp.Minimize(objective(model, A, X, model.Y_))).solve(cp.CLARABEL)


def thresholded_svd(A, weight, rank):
    """The least objective, since the singular values that stay shrink by half the weight."""
    values = np.linalg.svd(A, compute_uv=False)
    kept = np.maximum(values - weight / 2, 0) * (np.arange(len(values)) < rank)
    return np.sum((values - kept) ** 2) + weight * kept.sum()


@pytest.mark.parametrize("seed", range(24))
def test_a_full_matrix_gives_the_soft_thresholded_svd(seed):
    rng = np.random.default_rng(seed)
    m, n = rng.integers(2, 70, 2)
    unit = 10.0 ** rng.integers(-6, 7)
    A = unit * (planted("square", m, n, 3, 0, noise=1, seed=seed)[0] + seed % 3)
    weight, ratio = unit * 10 ** rng.uniform(-1, 1.7), 10 ** rng.uniform(-2, 2)
    rank = int(rng.integers(1, 40))
    model = LowRankModel(rank, lambda_x=weight * ratio, lambda_y=weight / ratio).fit(A)
    assert_allclose(model.objective_, thresholded_svd(A, weight, rank), rtol=1e-6)
    optimum = thresholded_svd(A, weight, np.inf)
    assert model.objective_ - optimum <= model.dual_gap_
    if optimum == thresholded_svd(A, weight, rank):
        assert model.relative_gap_ <= 1e-6


@stops_short
@pytest.mark.parametrize(("loss", "weight"), [("square", 7), ("absolute", 4), ("logistic", 1.3)])
def test_the_gap_is_true_at_every_stage_and_closes_when_the_rank_suffices(loss, weight):
    A = planted(loss, 14, 11, 2, missing=0.3, noise=0.5)[0]
    Z = cp.Variable(A.shape)
    convex = cp.Problem(cp.Minimize(summed_loss(loss, A, Z) + weight * cp.normNuc(Z)))
    convex.solve(cp.CLARABEL)
    for matrix in (A, A.T):
        for rank in (1, 11):
            for sweeps in (1, 4, 12, 1000):
                model = LowRankModel(rank, loss, **ridges(weight), max_iters=sweeps).fit(matrix)
                assert model.objective_ - convex.objective.value <= model.dual_gap_
        assert_allclose(model.objective_, convex.value, rtol=1e-5)
        assert model.relative_gap_ <= (1e-4 if loss == "absolute" else 1e-6)


def test_a_gap_too_costly_to_prove_tightly_is_still_true():
    """A block diagonal matrix has the optimum of its blocks, whatever surrounds them."""
    block = planted("square", 30, 20, 3, 0, noise=0.1)[0]
    A = sp.block_diag([block, sp.csr_array((5000, 5000))], format="csr")
    optimum = thresholded_svd(block, 3, np.inf)
    model = LowRankModel(4, **ridges(3)).fit(A)
    assert model.objective_ - optimum <= model.estimated_gap_ <= 1e-6 * optimum < model.dual_gap_


@stops_short
def test_a_gap_is_claimed_only_under_two_ridges():
    A = planted("square", 20, 15, 2)[0]
    for other in ({"alpha_y": 0.1}, {"lambda_x": 0}, {"nonnegative": True}, {"certify": False}):
        model = LowRankModel(2, tol=1e-2, **other).fit(A)
        assert model.dual_gap_ is model.relative_gap_ is model.estimated_gap_ is None


@pytest.mark.parametrize(
    ("loss", "error"), [("square", 1e-3), ("absolute", 1e-5), ("logistic", 0.3)]
)
@pytest.mark.parametrize("seed", range(2))
def test_planted_factors_are_recovered_from_half_the_entries(loss, error, seed):
    m, n = (600, 500) if loss == "logistic" else (150, 100)  # a sign says far less than a number
    A, Z = planted(loss, m, n, 3, seed=seed)
    model = LowRankModel(3, loss, **ridges(1.5 if loss == "logistic" else 0.01)).fit(A)
    holes = np.nonzero(np.isnan(A))
    assert np.linalg.norm(model.lookup(*holes) - Z[holes]) <= error * np.linalg.norm(Z[holes])


@pytest.mark.parametrize(
    "penalties",
    [
        {"rank": 3},
        {"rank": 17, "lambda_x": 3},
        {"rank": 3, "alpha_x": 1, "lambda_y": 2},
        {"rank": 5, "alpha_x": 0.3, "alpha_y": 0.6, "lambda_x": 0.5},
        {"rank": 3, "nonnegative": True},
        {"rank": 3, "nonnegative": True, "alpha_x": 0.5, "alpha_y": 1},
    ],
    ids=str,
)
@pytest.mark.parametrize("loss", LOSSES)
def test_the_objective_falls_to_where_no_factor_can_lower_it(loss, penalties):
    A = planted(loss, 32, 18, 2, missing=0.3, noise=0.3)[0]
    A, new = A[:24], A[24:]
    model = LowRankModel(loss=loss, **penalties).fit(A)
    assert (np.diff(model.history_) <= 0).all()
    assert_allclose(model.objective_, objective(model, A, model.X_, model.Y_).value, rtol=1e-12)
    assert_allclose(model.objective_, least_over_x(model, A), rtol=1e-4)
    embedded = model.transform(new)
    assert_allclose(objective(model, new, embedded, model.Y_).value, least_over_x(model, new), 1e-6)
    assert not model.nonnegative or min(model.X_.min(), model.Y_.min(), embedded.min()) == 0
    assert model.alpha_x < 1 or (model.X_ == 0).any()


@stops_short
@pytest.mark.parametrize("sweeps", [1, 3, 9])
@pytest.mark.parametrize("rank", [3, 20])
@pytest.mark.parametrize("loss", LOSSES)
def test_a_fit_that_is_cut_short_reports_the_objective_of_its_factors(loss, rank, sweeps):
    A = planted(loss, 60, 40, 4, noise=1)[0]
    model = LowRankModel(rank, loss, max_iters=sweeps).fit(A)
    assert_allclose(model.objective_, objective(model, A, model.X_, model.Y_).value, rtol=1e-12)


def test_nonnegative_factors_are_as_good_as_scikit_learns():
    rng = np.random.default_rng(0)
    A = rng.exponential(size=(60, 4)) @ rng.exponential(size=(4, 40)) + rng.random((60, 40))
    theirs = NMF(4, init="nndsvda", tol=1e-8, max_iter=5000, random_state=0).fit(A)
    model = LowRankModel(4, nonnegative=True, **ridges(0)).fit(A)
    assert model.objective_ <= theirs.reconstruction_err_**2 * (1 + 1e-5)


@pytest.mark.parametrize("loss", LOSSES)
def test_every_container_and_thread_count_gives_the_same_bits(loss):
    A = planted(loss, 120, 70, 2, noise=1)[0].round()  # with zeros, which sparse formats must keep
    csr = as_sparse(A)
    reversed_rows = sp.csr_array((csr.data[::-1], csr.indices[::-1], csr.nnz - csr.indptr[::-1]))
    halves = sp.csr_array((csr.data.repeat(2) / 2, csr.indices.repeat(2), 2 * csr.indptr))
    others = [
        A.astype(np.float32, order="F"),
        np.ma.masked_invalid(A),
        pd.DataFrame(A),
        csr,
        csr.astype(np.int8),
        reversed_rows[::-1],
        as_sparse(A, sp.csc_matrix),
        as_sparse(A, sp.coo_array),
        sp.csr_array((A.ravel(), np.tile(np.arange(70), 120), 70 * np.arange(121))),  # stored NaN
        as_sparse((A + 1) / 2) if loss == "logistic" else halves,
    ]
    model = LowRankModel(3, loss, tol=1e-2, n_jobs=1).fit(A)
    for threads, other in enumerate(others):
        before = pickle.dumps(other)
        again = LowRankModel(3, loss, tol=1e-2, n_jobs=1 + threads % 3).fit(other)
        assert_array_equal(again.X_, model.X_)
        assert_array_equal(again.history_, model.history_)
        assert pickle.dumps(other) == before
        assert_array_equal(again.transform(other), model.transform(A))


@pytest.mark.parametrize("strength", [0, 1])
@pytest.mark.parametrize("loss", LOSSES)
@stops_short
def test_a_line_with_nothing_observed_gets_zeros(loss, strength):
    A = planted(loss, 20, 15, 2)[0]
    A[3] = A[:, 5] = A[4, 1:] = np.nan
    model = LowRankModel(3, loss, **ridges(strength), max_iters=30).fit(A)
    assert np.isfinite(model.X_).all()
    assert not model.X_[3].any()
    assert not model.Y_[:, 5].any()
    assert_array_equal(model.transform(sp.csr_array((2, 15))), np.zeros((2, 3)))


@pytest.mark.parametrize("loss", ["square", "absolute"])
def test_a_matrix_of_zeros_gives_zeros(loss):
    model = LowRankModel(2, loss).fit(np.zeros((4, 3)))
    assert model.objective_ == model.dual_gap_ == model.relative_gap_ == 0
    assert not model.transform(np.zeros((1, 3))).any()


@stops_short
def test_a_huge_sparse_matrix_costs_only_its_entries():
    rng, size = np.random.default_rng(0), 300_000  # as a dense array, 720 GB
    places = rng.integers(size, size=(2, 2000))
    A = sp.coo_array((rng.normal(size=2000), tuple(places)), shape=(size, size))
    model = LowRankModel(2, **ridges(0.1), max_iters=5).fit(A)
    error = A.data - model.lookup(*places)
    squares = np.sum(model.X_**2) + np.sum(model.Y_**2)
    assert_allclose(model.objective_, error @ error + 0.05 * squares)
    assert model.objective_ < model.history_[0]


def test_entries_are_filled_in_as_numpy_would_index_the_product():
    model = LowRankModel(2).fit(planted("square", 20, 15, 2)[0])
    whole = model.inverse_transform(model.X_)
    assert_array_equal(whole, model.X_ @ model.Y_)
    for where in [(3, -1), ([0, 19], [2, 2]), (np.arange(20)[:, None], np.arange(15)), ([], [])]:
        assert_allclose(model.lookup(*where), whole[where], atol=1e-12, strict=True)
    with pytest.raises(IndexError):
        model.lookup(20, 0)
    with pytest.raises(TypeError, match="columns must hold integers"):
        model.lookup(0, 0.5)
    with pytest.raises(ValueError, match="rank is 2"):
        model.inverse_transform(whole)


def test_a_warm_start_goes_on_and_revives_the_components_that_it_needs():
    A = planted("square", 40, 30, 4, 0)[0]
    model = LowRankModel(6, **ridges(1000), warm_start=True).fit(A)
    assert_allclose(model.X_, 0, atol=1e-3)
    model.set_params(**ridges(5)).fit(A)
    assert_allclose(model.objective_, thresholded_svd(A, 5, 6), rtol=1e-6)
    assert_allclose(model.objective_, model.fit(A).history_[0], rtol=1e-12)
    assert not model.set_params(**ridges(1e4), alpha_x=1, alpha_y=1).fit(A).X_.any()
    assert model.set_params(**ridges(0.1), tol=1e-4).fit(A).objective_ < 0.01 * np.sum(A**2)


@pytest.mark.parametrize(
    ("settings", "entries", "cause"),
    [
        ({"rank": 0}, [[1.0]], "rank"),
        ({"rank": 1001}, [[1.0]], "rank must be from 1 to 1000"),
        ({"rank": 1000}, sp.csr_array((3, 10**9)), r"\(rows \+ columns\) x rank is limited"),
        ({"certify": True}, sp.eye_array(10**5), "square matrix of 100000 rows"),
        ({"loss": "hinge"}, [[1.0]], "unknown loss 'hinge'"),
        ({"lambda_y": -1}, [[1.0]], "lambda_y"),
        ({"alpha_x": 2}, [[1.0]], "alpha_x"),
        ({"max_iters": 0}, [[1.0]], "max_iters"),
        ({"certify": True, "alpha_x": 1}, [[1.0]], "certify"),
        ({}, [[1, np.inf]], "infinity at row 0, column 1"),
        ({}, [[np.nan]], "no observed entry"),
        ({"loss": "logistic"}, [[1, 2]], "has 2 at row 0, column 1"),
        ({"loss": "logistic"}, [[-1, 0, 1]], "both 0 and -1"),
        ({}, sp.csr_array(([1.0], [7], [0, 1]), shape=(1, 2)), "out of range"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(settings, entries, cause):
    model = LowRankModel(1).fit(np.ones((3, 4))).set_params(**settings)
    before = copy.deepcopy(vars(model))
    with pytest.raises(ValueError, match=cause):
        model.fit(entries)
    np.testing.assert_equal(vars(model), before)


def test_stopping_short_warns_and_verbose_shows_the_sweeps(capsys):
    with pytest.warns(ConvergenceWarning, match="max_iters=2"):
        model = LowRankModel(max_iters=2, verbose=True).fit(planted("square", 20, 15, 2)[0])
    assert model.n_iter_ == 2
    assert "objective" in capsys.readouterr().err


def test_ctrl_c_stops_a_fit(seconds_to_stop):
    A = np.random.default_rng(0).normal(size=(1000, 1000))
    assert seconds_to_stop(lambda: LowRankModel(40, "absolute", max_iters=50).fit(A)) < 1


def test_ctrl_c_stops_a_long_line_at_the_highest_rank(seconds_to_stop):
    model = LowRankModel(1, "absolute", n_jobs=1).fit(np.ones((2, 5000)))
    rng = np.random.default_rng(0)
    model.Y_, row = rng.normal(size=(1000, 5000)), rng.normal(size=(1, 5000))
    assert seconds_to_stop(lambda: model.transform(row), time.process_time) < 1


def test_a_pickle_holds_only_parameters_and_plain_arrays():
    fitted = vars(LowRankModel(2).fit(planted("square", 20, 15, 2)[0]))
    assert {type(value) for value in fitted.values()} <= {
        np.ndarray,
        int,
        float,
        bool,
        str,
        type(None),
    }


@parametrize_with_checks([LowRankModel()])
def test_scikit_learn_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("first", [30, 100, 1000])
def test_a_warm_start_from_a_model_that_has_vanished_is_as_good_as_a_cold_one(first, seed):
    rng = np.random.default_rng(seed)
    A = rng.normal(size=(40, 2)) @ rng.normal(size=(2, 25))
    A[rng.random(A.shape) < 0.4] = np.nan
    model = LowRankModel(3, alpha_x=0.5, warm_start=True, **ridges(first)).fit(A)
    cold = LowRankModel(3, alpha_x=0.5).fit(A)
    assert model.set_params(**ridges(1)).fit(A).objective_ <= 1.02 * cold.objective_


def test_a_start_with_negative_entries_is_dropped_for_nonnegative_factors():
    A = np.random.default_rng(0).random((20, 10))
    model = LowRankModel(2, warm_start=True).fit(A).set_params(nonnegative=True).fit(A)
    assert model.objective_ == LowRankModel(2, nonnegative=True).fit(A).objective_
