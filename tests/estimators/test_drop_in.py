"""Code that was written for scikit-learn runs, and fitted models go back to it."""

import pickle

import numpy as np
import pytest
from estimator_data import ESTIMATORS, assert_optimal, make, target_for
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model, metrics
from sklearn.ensemble import BaggingClassifier

import fenchel
from fenchel.estimators._base import DropIn

DATA = make(4)
SHORT = {"alpha": 0.1, "alphas": 2, "cv": 2}


def test_linear_model_has_every_name_and_ours_where_there_is_one():
    assert sorted(fenchel.linear_model.__all__) == sorted(linear_model.__all__)
    for name in linear_model.__all__:
        home = fenchel if name in fenchel.__all__ else linear_model
        assert getattr(fenchel.linear_model, name) is getattr(home, name)


@pytest.mark.parametrize("cls", [cls for cls in ESTIMATORS if issubclass(cls, DropIn)])
def test_the_namesake_predicts_the_same_without_fenchel(cls):
    model = cls()
    model.set_params(**{name: SHORT[name] for name in SHORT.keys() & vars(model).keys()})
    y = target_for(model, DATA)
    other = model.fit(DATA.X, y).to_sklearn()
    assert type(other).__name__ == cls.__name__
    stored = pickle.dumps(other)
    assert b"fenchel" not in stored
    other = pickle.loads(stored)
    for method in ("predict", "decision_function", "predict_proba"):
        if hasattr(model, method):
            wanted = getattr(model, method)(DATA.X)
            assert_allclose(getattr(other, method)(DATA.X), wanted, atol=1e-12, strict=True)
    assert not np.shares_memory(other.coef_, model.coef_)
    other._validate_params()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "model",
    [
        fenchel.LogisticRegression(C=0.2),
        fenchel.LogisticRegression("l1", alpha=5),
        fenchel.LogisticRegression(None),
        fenchel.LogisticRegressionCV(Cs=[0.01, 0.1], cv=2),
        fenchel.LogisticRegressionCV(alphas=[5.0], cv=2, penalty="l1"),
    ],
    ids=str,
)
def test_the_namesake_states_the_same_logistic_regression(model):
    other = model.fit(DATA.X, DATA.two).to_sklearn().set_params(tol=1e-9, max_iter=100_000)
    assert_allclose(other.fit(DATA.X, DATA.two).coef_, model.coef_, atol=1e-3)
    assert fenchel.audit(other, DATA.X, DATA.two).relative_gap < 1e-6


@pytest.mark.parametrize("name", ["LogisticRegression", "LogisticRegressionCV", "GammaRegressor"])
def test_takes_the_namesakes_parameters_with_their_placeholders(name):
    cls, y = getattr(fenchel, name), 1 + DATA.two
    model = cls(**getattr(linear_model, name)().get_params() | {"tol": 1e-6, "max_iter": None})
    assert_array_equal(model.fit(DATA.X, y).coef_, cls().fit(DATA.X, y).coef_)


def test_alpha_is_the_inverse_of_C():
    def fitted(cls, **parameters):
        return cls(**parameters).fit(DATA.X, DATA.three)

    plain, search = fenchel.LogisticRegression, fenchel.LogisticRegressionCV
    assert_array_equal(fitted(plain, alpha=4).coef_, fitted(plain, C=0.25).coef_)
    assert_array_equal(fitted(plain, alpha=0).coef_, fitted(plain, C=np.inf).coef_)
    by_alpha, by_C = fitted(search, alphas=[4, 0]), fitted(search, Cs=[0.25, np.inf])
    for attribute in ("alpha_", "C_", "alphas_", "Cs_", "scores_", "coef_"):
        assert_array_equal(getattr(by_alpha, attribute), getattr(by_C, attribute))
    for cls, both in ((plain, {"alpha": 2, "C": 2}), (search, {"alphas": 2, "Cs": 2})):
        with pytest.raises(ValueError, match="only one"):
            fitted(cls, **both)


@pytest.mark.parametrize(("name", "remedy"), [("C", "lower C"), ("alpha", "raise alpha")])
def test_a_remedy_names_the_strength_that_was_given(name, remedy):
    model = fenchel.LogisticRegression(**{name: np.inf if name == "C" else 0})
    twins = np.c_[DATA.X, DATA.X[:, 0] + 1e-11 * DATA.real]
    with pytest.warns(UserWarning, match=remedy):
        model.fit(twins, DATA.two)


@pytest.mark.parametrize("l1_ratio", [0.4, 1])
@pytest.mark.parametrize(
    ("model", "y"),
    [
        (fenchel.PoissonRegressor(alpha=0.2), DATA.counts),
        (fenchel.GammaRegressor(alpha=0.1), DATA.sizes),
        (fenchel.TweedieRegressor(alpha=0.2, power=1.4), DATA.counts),
    ],
    ids=["poisson", "gamma", "tweedie"],
)
def test_the_deviances_take_an_l1_ratio(model, y, l1_ratio):
    model.set_params(l1_ratio=l1_ratio).fit(DATA.X, y, DATA.weights)
    assert_optimal(model, DATA.X, y, DATA.weights)
    assert 0 < np.count_nonzero(model.coef_) < 5


def test_a_model_with_an_offset_has_no_namesake():
    model = fenchel.PoissonRegressor().fit(DATA.X, DATA.counts, offset=DATA.weights)
    with pytest.raises(ValueError, match="offset"):
        model.to_sklearn()


def test_ransac_takes_our_linear_regression():
    y = DATA.real + 50 * (np.arange(90) % 9 == 0)
    ours, other = (
        linear_model.RANSACRegressor(home.LinearRegression(), random_state=0).fit(DATA.X, y)
        for home in (fenchel, linear_model)
    )
    assert_allclose(ours.estimator_.coef_, other.estimator_.coef_, atol=1e-6)


@pytest.mark.parametrize("cls", [fenchel.LogisticRegression, fenchel.LinearSVC])
@pytest.mark.parametrize("y", [DATA.two, DATA.three], ids=["two", "three"])
def test_weights_may_leave_a_single_class(cls, y):
    assert (cls().fit(DATA.X, y, y == 1).predict(DATA.X) == 1).all()


def test_bagging_with_a_rare_class_agrees_with_scikit_learn():
    y = np.arange(90) < 2
    ours, other = (
        BaggingClassifier(home.LogisticRegression(tol=1e-8), max_samples=0.3, random_state=1)
        .fit(DATA.X, y)
        .predict_proba(DATA.X)
        for home in (fenchel, linear_model)
    )
    assert_allclose(ours, other, atol=1e-3)


def test_scorers_know_the_classes_that_held_out_rows_lack():
    y = np.array(["a", "b", "c"])[DATA.three]
    rows = np.flatnonzero(y != "b")
    model = fenchel.LogisticRegressionCV(
        Cs=[1.0], cv=[(np.arange(90), rows)], scoring="neg_brier_score", tol=1e-10
    ).fit(DATA.X, y)
    chances = model.predict_proba(DATA.X[rows])
    wanted = -metrics.brier_score_loss(y[rows], chances, labels=["a", "b", "c"])
    assert_allclose([model.scores_.item(), model.score(DATA.X[rows], y[rows])], wanted, rtol=1e-5)


@pytest.mark.parametrize("names", [("ham", "spam"), (1, 2)], ids=str)
def test_the_larger_class_is_positive_to_a_named_scorer(names):
    y = np.array(names)[DATA.two]
    model = fenchel.LogisticRegressionCV(Cs=2, cv=2, scoring="recall").fit(DATA.X, y)
    wanted = metrics.recall_score(y, model.predict(DATA.X), pos_label=names[1])
    assert model.score(DATA.X, y) == wanted


@pytest.mark.parametrize(
    ("model", "same"),
    [
        (fenchel.LogisticRegression("l2", l1_ratio=0.5), fenchel.LogisticRegression()),
        (fenchel.LogisticRegression(None, C=3), fenchel.LogisticRegression(C=np.inf)),
        (fenchel.LinearSVC(intercept_scaling=10), fenchel.LinearSVC()),
    ],
    ids=str,
)
def test_a_parameter_without_effect_warns(model, same):
    with pytest.warns(UserWarning, match="has no effect"):
        model.fit(DATA.X, DATA.two)
    assert_array_equal(model.coef_, same.fit(DATA.X, DATA.two).coef_)


@pytest.mark.parametrize(
    ("name", "y", "keywords"),
    [
        ("lasso_path", DATA.real, {"positive": True}),
        ("lasso_path", DATA.tasks, {}),
        ("enet_path", DATA.real, {"alphas": [0.01, 1, 0.1], "coef_init": np.ones(5)}),
        ("enet_path", DATA.tasks, {"l1_ratio": 0.2, "eps": 0.01}),
    ],
)
def test_path_functions_agree_with_scikit_learn(name, y, keywords):
    keywords = {"alphas": 6, "tol": 1e-12, "max_iter": 100_000} | keywords
    alphas, coefs, gaps = getattr(fenchel, name)(DATA.X, y, **keywords)
    other = getattr(linear_model, name)(DATA.X, y, **keywords)
    assert_allclose(alphas, other[0], strict=True)
    assert_allclose(coefs, other[1], atol=1e-5, strict=True)
    assert gaps.shape == alphas.shape


@pytest.mark.parametrize(
    ("name", "more"),
    [("MultiTaskLassoCV", {}), ("MultiTaskElasticNetCV", {"l1_ratio": [0.2, 0.9]})],
)
def test_multi_task_searches_agree_with_scikit_learn(name, more):
    ours, other = (
        getattr(home, name)(alphas=6, cv=3, tol=1e-10, max_iter=10_000, **more).fit(
            DATA.X, DATA.tasks
        )
        for home in (fenchel, linear_model)
    )
    for attribute in ("alphas_", "alpha_", "mse_path_", "coef_", "intercept_"):
        assert_allclose(getattr(ours, attribute), getattr(other, attribute), atol=1e-5, strict=True)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("columns", [5, 6], ids=["free", "dependent"])
@pytest.mark.parametrize("rows", [90, 6, 4], ids=["tall", "square", "wide"])
def test_linear_regression_has_the_least_norm_and_the_rank(rows, columns, fit_intercept):
    X, y = np.c_[DATA.X, DATA.X[:, :2] @ [1, 2]][:rows, :columns], DATA.tasks[:rows]
    ours, other = (
        home.LinearRegression(fit_intercept=fit_intercept).fit(X, y, 1 + DATA.weights[:rows])
        for home in (fenchel, linear_model)
    )
    assert_allclose(ours.coef_, other.coef_, atol=1e-7)
    assert_allclose(ours.singular_, other.singular_, atol=1e-7 * other.singular_[0])
    assert ours.rank_ == other.rank_


@pytest.mark.parametrize("shift", [0, 1e3])
@pytest.mark.parametrize("apart", [1, 1e-3, 1e-5])
def test_the_gap_of_linear_regression_covers_its_excess(apart, shift):
    X = np.c_[DATA.X, DATA.X[:, 0] + apart * DATA.tasks[:, 1]] + shift
    model = fenchel.LinearRegression().fit(X, DATA.real)
    centred = X - X.mean(axis=0)
    best = np.linalg.lstsq(centred, DATA.real - DATA.real.mean())[0]
    assert np.square(centred @ (model.coef_ - best)).sum() <= model.dual_gap_
    assert model.relative_gap_ <= 1e-6
    assert_allclose(model.coef_, best, rtol=1e-4)


def test_an_elastic_net_path_needs_a_ridge():
    with pytest.raises(ValueError, match="lambd2_ratio"):
        fenchel.path(DATA.X, DATA.real, penalty="elastic-net")
