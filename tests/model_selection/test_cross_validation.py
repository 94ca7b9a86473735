"""Folds as weights give what scikit-learn gets from copies of the rows."""

import _thread
import threading
import time

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn
from estimator_data import assert_optimal, make
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from sklearn import linear_model
from sklearn.base import clone
from sklearn.metrics import f1_score, get_scorer, make_scorer
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, cross_val_score
from sklearn.utils import compute_class_weight

import fenchel

DATA = make(4, density=0.7)
FOLDS = list(KFold(3, shuffle=True, random_state=0).split(DATA.X))
PRECISE = {"tol": 1e-11, "max_iter": 100_000}


@pytest.mark.parametrize("weights", [None, DATA.weights], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    ("name", "parameters", "container"),
    [
        ("LassoCV", {"alphas": 8}, np.asarray),
        ("LassoCV", {"alphas": 8, "positive": True, "cv": FOLDS}, sp.csr_array),
        ("LassoCV", {"alphas": [0.01, 0.5, 0.1], "fit_intercept": False}, np.asfortranarray),
        ("ElasticNetCV", {"alphas": 6, "l1_ratio": [0.2, 1.0], "eps": 0.01}, sp.csc_array),
        ("ElasticNetCV", {"alphas": 6, "cv": ShuffleSplit(2, random_state=0)}, np.asarray),
    ],
)
def test_regressors_agree_with_scikit_learn(name, parameters, container, weights):
    other = getattr(linear_model, name)(**parameters, **PRECISE).fit(DATA.X, DATA.real, weights)
    model = getattr(fenchel, name)(**parameters, **PRECISE).fit(
        container(DATA.X), DATA.real, weights
    )
    for attribute in vars(other).keys() - {"n_iter_", "dual_gap_"}:
        if attribute.endswith("_"):
            ours, wanted = getattr(model, attribute), getattr(other, attribute)
            assert np.shape(ours) == np.shape(wanted), attribute
            assert_allclose(ours, wanted, rtol=1e-4, atol=1e-5, err_msg=attribute)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("y", [np.array(["no", "yes"])[DATA.two], DATA.three], ids=["two", "three"])
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"scoring": "accuracy", "class_weight": "balanced"},
        {"scoring": "balanced_accuracy", "fit_intercept": False},
        {"refit": False},
        {"l1_ratios": (0.2, 0.7), "solver": "saga"},
        {"l1_ratios": (0.2, 0.7), "solver": "saga", "use_legacy_attributes": True},
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:.*was deprecated:FutureWarning")
def test_logistic_regression_agrees_with_scikit_learn(parameters, y):
    defaults = {"scoring": "neg_log_loss", "l1_ratios": (0.0,), "use_legacy_attributes": False}
    parameters = defaults | {"Cs": [0.5, 0.2, 2.0], "cv": 3, "random_state": 0} | parameters
    # scikit-learn's saga does not converge on the weighted multinomial problem.
    weights = None if "solver" in parameters and y is DATA.three else DATA.weights + 1
    other = linear_model.LogisticRegressionCV(**parameters, tol=1e-8, max_iter=100_000)
    if other.class_weight:  # which weighs the scores too, but only from 1.10 on
        balanced = compute_class_weight(
            "balanced", classes=np.unique(y), y=y, sample_weight=weights
        )
        factors = balanced[np.unique(y, return_inverse=True)[1]]
        other.set_params(class_weight=None).fit(DATA.X, y, weights * factors)
    else:
        other.fit(DATA.X, y, weights)
    model = fenchel.LogisticRegressionCV(**parameters, **PRECISE).fit(DATA.X, y, weights)
    for attribute in ("C_", "Cs_", "coef_", "intercept_", "scores_", "coefs_paths_"):
        ours, wanted = getattr(model, attribute), getattr(other, attribute)
        if isinstance(wanted, dict):
            assert list(ours) == list(wanted)
            ours, wanted = list(ours.values()), list(wanted.values())
        assert_allclose(ours, wanted, atol=1e-3, strict=True, err_msg=attribute)
    assert model.n_iter_.shape == other.n_iter_.shape
    assert model.score(DATA.X, y) == pytest.approx(other.score(DATA.X, y), abs=1e-4)


def test_the_legacy_attributes_have_no_axis_without_l1_ratios():
    model = fenchel.LogisticRegressionCV(alphas=2, cv=3, l1_ratios=None, use_legacy_attributes=True)
    assert model.fit(DATA.X, DATA.two).scores_[1].shape == (3, 2)


def test_weights_count_as_repeated_rows_and_repeated_indices_as_weights():
    counts = DATA.weights.astype(int)
    repeated = [tuple(part.repeat(counts[part]) for part in fold) for fold in FOLDS]
    by_weight = fenchel.LassoCV(alphas=[0.3, 0.02], cv=FOLDS, **PRECISE)
    by_index = fenchel.LassoCV(alphas=[0.3, 0.02], cv=repeated, **PRECISE).fit(DATA.X, DATA.real)
    assert_allclose(by_weight.fit(DATA.X, DATA.real, counts).mse_path_, by_index.mse_path_, 1e-5)


def test_a_column_that_is_empty_in_one_training_fold():
    X = DATA.X.copy()
    X[30:, 0] = X[::9] = 0
    model = fenchel.LassoCV(alphas=5, cv=3, **PRECISE).fit(sp.csc_array(X), DATA.real)
    other = linear_model.LassoCV(alphas=5, cv=3, **PRECISE).fit(X, DATA.real)
    assert_allclose(model.mse_path_, other.mse_path_, rtol=1e-4)


def test_a_class_that_is_missing_from_one_training_fold():
    y = np.r_[2, 2, DATA.two[2:]]
    model = fenchel.LogisticRegressionCV(Cs=4, cv=KFold(3)).fit(DATA.X, y)
    assert np.isfinite(model.scores_).all()
    plain = fenchel.LogisticRegression(C=model.C_)
    plain.coef_, plain.intercept_ = model.coef_, model.intercept_
    assert_optimal(plain, DATA.X, y)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(
    "cv", [FOLDS, ShuffleSplit(2, random_state=0)], ids=["partition", "overlap"]
)
@pytest.mark.parametrize(
    "X",
    [
        DATA.X,
        np.float32(DATA.X + 10),
        np.c_[DATA.X, DATA.X[:, 0] - DATA.X[:, 1], np.full(90, 0.7)],
        DATA.X * [1e6, 1, 1e-6, 1, 1],
    ],
    ids=["plain", "float32", "collinear", "unscaled"],
)
def test_folds_from_moments_equal_folds_from_rows(X, cv, fit_intercept, monkeypatch):
    model = fenchel.ElasticNetCV(alphas=6, cv=cv, fit_intercept=fit_intercept, tol=1e-7)
    wanted = clone(model).set_params(precompute=False).fit(X, DATA.real, DATA.weights)
    monkeypatch.setattr("fenchel.model_selection._search.path", None)  # the way back to the rows
    model.fit(X, DATA.real, DATA.weights)
    assert_allclose(model.alphas_, wanted.alphas_, rtol=1e-9)
    assert_allclose(model.mse_path_, wanted.mse_path_, rtol=1e-3)


@pytest.mark.parametrize(
    ("X", "alphas"),
    [
        (np.vander(np.linspace(1, 2, 90), 9)[:, :-1], [1e-3, 1e-9]),
        (DATA.X + 1e9 * (np.arange(90) < 45)[:, None] * [1, 0, 0, 0, 0], [0.1, 0.01]),
    ],
    ids=["ill-conditioned", "a jump between the folds"],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_folds_go_back_to_the_rows_where_moments_lose_digits(X, alphas):
    fits = [fenchel.LassoCV(alphas=alphas, cv=2, precompute=how) for how in ("auto", False)]
    assert_array_equal(*(model.fit(X, DATA.real).mse_path_ for model in fits))


def within_one_error(scores):
    means, errors = scores.mean(axis=1), scores.std(axis=1, ddof=1) / np.sqrt(scores.shape[1])
    return means >= means.max() - errors[means.argmax()]


def test_the_one_standard_error_rule_takes_the_simplest_near_model():
    lasso = fenchel.LassoCV(rule="1se").fit(DATA.X, DATA.real)
    assert lasso.alpha_ == lasso.alphas_[within_one_error(-lasso.mse_path_)].max()
    assert lasso.alpha_ > fenchel.LassoCV().fit(DATA.X, DATA.real).alpha_
    logistic = fenchel.LogisticRegressionCV(rule="1se", Cs=30).fit(DATA.X, DATA.two)
    assert logistic.Cs_[within_one_error(logistic.scores_[:, 0].T)].min() == logistic.C_
    ball = fenchel.cross_validate_path(
        DATA.X, DATA.real, penalty="l1-ball", lambds=np.r_[0.1:4:20j]
    )
    assert ball.one_se_lambd == ball.lambds[within_one_error(ball.scores)].min() < ball.best_lambd


def sparsity_and_fit(model, X, y):
    return model.score(X, y) - np.abs(model.coef_).sum()


@pytest.mark.parametrize(
    "scoring", ["r2", get_scorer("neg_median_absolute_error"), sparsity_and_fit]
)
def test_any_scorer_for_the_lasso(scoring):
    model = fenchel.LassoCV(alphas=4, cv=FOLDS, scoring=scoring, **PRECISE).fit(DATA.X, DATA.real)
    plain = [linear_model.Lasso(alpha, **PRECISE) for alpha in model.alphas_]
    wanted = [cross_val_score(one, DATA.X, DATA.real, cv=FOLDS, scoring=scoring) for one in plain]
    assert_allclose(model.scores_, wanted, atol=1e-4)
    assert model.alpha_ == model.alphas_[np.mean(wanted, axis=1).argmax()]


def test_groups_are_routed_to_the_splitter():
    groups, splitter = np.arange(90) % 7, GroupKFold(3)
    listed = fenchel.LassoCV(cv=list(splitter.split(DATA.X, groups=groups))).fit(DATA.X, DATA.real)
    with pytest.raises(ValueError, match="metadata routing"):
        fenchel.LassoCV(cv=splitter).fit(DATA.X, DATA.real, groups=groups)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = fenchel.LassoCV(cv=splitter).fit(DATA.X, DATA.real, groups=groups)
    assert_array_equal(routed.mse_path_, listed.mse_path_)


def test_score_routes_metadata_to_the_scorer():
    def mean_cost(y, predicted, cost=None):
        return np.mean((y != predicted) * cost)

    with sklearn.config_context(enable_metadata_routing=True):
        scorer = make_scorer(mean_cost).set_score_request(cost=True)
        model = fenchel.LogisticRegressionCV(Cs=2, scoring=scorer)
        model.fit(DATA.X, DATA.two, cost=DATA.weights)
        expected = mean_cost(DATA.two, model.predict(DATA.X), DATA.weights)
        assert model.score(DATA.X, DATA.two, cost=DATA.weights) == expected > 0
    with pytest.raises(ValueError, match="score takes cost only with metadata routing"):
        model.score(DATA.X, DATA.two, cost=DATA.weights)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_of_equal_scores_the_first_c_wins_before_the_first_ratio():
    def has_features(model, X, y):  # all tie, but the lasso at the least C
        return float(model.coef_.any())

    settings = {"Cs": [1e-4, 1], "l1_ratios": [1.0, 0.0], "scoring": has_features}
    settings |= {"solver": "saga", "use_legacy_attributes": False, "max_iter": 10_000}
    for library in (linear_model, fenchel):
        model = library.LogisticRegressionCV(**settings).fit(DATA.X, DATA.two)
        assert (model.C_, model.l1_ratio_) == (1e-4, 0)


def test_weights_reach_only_a_scorer_that_asks_for_them():
    def scores(scoring):
        model = fenchel.LogisticRegressionCV(scoring=scoring, Cs=3)
        return model.fit(DATA.X, DATA.two, DATA.weights).scores_

    weighted = scores("neg_log_loss")
    with sklearn.config_context(enable_metadata_routing=True):
        assert_allclose(scores("neg_log_loss"), weighted)
        scorer = get_scorer("neg_log_loss")
        assert_allclose(scores(scorer.set_score_request(sample_weight=True)), weighted)
        assert not np.allclose(scores(scorer.set_score_request(sample_weight=False)), weighted)


def poisson_deviance(y, z):
    return 2 * (special.xlogy(y, y) - y * z - y + np.exp(z))


@pytest.mark.parametrize(
    ("keywords", "y", "row_loss"),
    [
        ({"penalty": "l1l2"}, DATA.tasks, lambda y, z: ((y - z) ** 2).mean(axis=1)),
        ({"penalty": "l1", "standardize": True}, DATA.real, lambda y, z: (y - z) ** 2),
        ({"loss": "absolute", "penalty": "l2"}, DATA.real, lambda y, z: abs(y - z)),
        ({"loss": "huber", "delta": 0.5}, DATA.real, lambda y, z: special.huber(0.5, y - z)),
        (
            {"loss": "quantile", "quantile": 0.8, "penalty": "l2"},
            DATA.real,
            lambda y, z: np.maximum(0.8 * (y - z), 0.2 * (z - y)),
        ),
        ({"loss": "poisson"}, DATA.counts, poisson_deviance),
        ({"loss": "logistic"}, DATA.two, lambda y, z: np.logaddexp(0, z) - y * z),
        ({"loss": "sqhinge"}, DATA.three, lambda y, z: -1.0 * (z.argmax(axis=1) == y)),
    ],
    ids=lambda value: str(value) if isinstance(value, dict) else "",
)
def test_cross_validate_path_equals_fits_on_copies_of_the_rows(keywords, y, row_loss):
    keywords = {"penalty": "l1", "tol": 1e-10} | keywords
    X, weights, offset = DATA.X, DATA.weights, 0.1 * DATA.real
    lambds = [0.01, 0.1, 0.03]
    result = fenchel.cross_validate_path(
        X, y, cv=FOLDS, lambds=lambds, sample_weight=weights, offset=offset, **keywords
    )

    def fit(rows, lambd):
        given = {"lambd": lambd, "sample_weight": weights[rows], "offset": offset[rows]}
        return fenchel.solve(X[rows], y[rows], **given, **keywords)

    def score(lambd, train, test):
        z = fit(train, lambd).decision_function(X[test], offset=offset[test])
        return -np.average(row_loss(y[test], z), weights=weights[test])

    wanted = np.array([[score(lambd, *fold) for fold in FOLDS] for lambd in lambds])
    assert_allclose(result.scores, wanted, rtol=1e-3)
    assert result.best_lambd == lambds[wanted.mean(axis=1).argmax()]
    assert result.best.objective == pytest.approx(fit(slice(None), result.best_lambd).objective)


def test_a_scorer_made_by_the_caller_sees_the_callers_labels():
    def scores(y, scoring):
        keywords = {"loss": "logistic", "n_lambdas": 4, "cv": FOLDS, "scoring": scoring}
        return fenchel.cross_validate_path(DATA.X, y, **keywords).scores

    named = scores(np.array(["no", "yes"])[DATA.two], make_scorer(f1_score, pos_label="yes"))
    assert_allclose(named, scores(DATA.two, "f1"))


def test_scores_do_not_depend_on_how_many_models_are_scored_at_once():
    data = make(5, n=40_000, p=30)
    folds = [(np.arange(0, 40_000, 2), np.arange(1, 40_000, 2))]
    result = fenchel.cross_validate_path(data.X, data.real, cv=folds, n_lambdas=40)
    fits = fenchel.path(data.X[::2], data.real[::2], lambds=result.lambds)
    errors = (fits.predict(data.X[1::2]) - data.real[1::2]) ** 2
    assert_allclose(result.scores[:, 0], -errors.mean(axis=1), rtol=1e-3)


def test_there_is_one_progress_bar(capsys):
    fenchel.ElasticNetCV(l1_ratio=[0.5, 1], verbose=True).fit(DATA.X, DATA.real)
    shown = capsys.readouterr().err
    assert shown.count("\n") == 1
    assert "10/10" in shown


def test_ctrl_c_abandons_the_folds(ctrl_c):
    scored = []

    def interrupt_once(model, X, y):
        scored.append(model)
        time.sleep(0.0005)  # so that the folds are worth running side by side
        if len(scored) == 150:
            _thread.interrupt_main()
        return 0.0

    before = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        fenchel.LassoCV(cv=90, scoring=interrupt_once, n_jobs=2).fit(DATA.X, DATA.real)
    for worker in set(threading.enumerate()) - before:
        worker.join()
    assert len(scored) < 90 * 100 / 2


def slow_scorer(on_call):
    def scorer(model, X, y):
        time.sleep(0.005)  # long enough for folds to run side by side
        on_call()
        return 0.0

    return {"scoring": scorer, "n_lambdas": 1, "n_threads": 2}


def test_folds_that_run_side_by_side_see_the_callers_configuration():
    seen = []
    scorer = slow_scorer(lambda: seen.append(sklearn.get_config()["working_memory"]))
    with sklearn.config_context(working_memory=7):
        fenchel.cross_validate_path(DATA.X, DATA.X[:, 0], cv=8, **scorer)
    assert seen == [7] * 8


def test_an_error_in_one_fold_ends_the_others():
    calls = []

    def fail_on_a_helper():
        calls.append(None)
        if threading.current_thread() is not threading.main_thread():
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        fenchel.cross_validate_path(DATA.X, DATA.X[:, 0], cv=50, **slow_scorer(fail_on_a_helper))
    assert len(calls) < 50
