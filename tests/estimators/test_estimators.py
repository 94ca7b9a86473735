"""The namesakes of scikit-learn's estimators have its objectives, parameters and attributes."""

import copy
import inspect

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from estimator_data import ESTIMATORS, assert_optimal, make, reached_and_best, target_for
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model, svm
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fenchel

DATA = make()
pytestmark = pytest.mark.filterwarnings("ignore:.*was deprecated in version 1.10:FutureWarning")
NAMESAKES = [cls.__name__ for cls in ESTIMATORS if not cls.__module__.endswith(("cyanure", "glm"))]

CASES = [
    ("LogisticRegression", {"C": 0.5}, "two"),
    ("LogisticRegression", {"C": 2.0}, "three"),
    ("LogisticRegression", {"C": 0.3, "l1_ratio": 0.6, "solver": "saga"}, "two"),
    ("LogisticRegression", {"C": 0.3, "l1_ratio": 1.0, "solver": "saga"}, "three"),
    ("LinearSVC", {"C": 0.2, "fit_intercept": False}, "three"),
    ("LinearSVC", {"C": 0.2, "fit_intercept": False, "penalty": "l1"}, "two"),
    ("LinearSVC", {"C": 0.2, "fit_intercept": False, "loss": "hinge"}, "two"),
    ("Ridge", {"alpha": 20.0}, "real"),
    ("Ridge", {"alpha": 20.0, "positive": True}, "tasks"),
    ("Lasso", {"alpha": 0.05}, "real"),
    ("Lasso", {"alpha": 0.05, "positive": True, "fit_intercept": False}, "tasks"),
    ("ElasticNet", {"alpha": 0.1, "l1_ratio": 0.3}, "real"),
    ("MultiTaskLasso", {"alpha": 0.2}, "tasks"),
    ("QuantileRegressor", {"alpha": 0.02, "quantile": 0.8}, "real"),
    ("PoissonRegressor", {"alpha": 0.4}, "counts"),
    ("GammaRegressor", {"alpha": 0.1}, "sizes"),
    ("TweedieRegressor", {"alpha": 0.1, "power": 1.4}, "counts"),
    ("LinearRegression", {}, "tasks"),
    ("LinearRegression", {"positive": True}, "real"),
    ("LinearSVR", {"C": 0.1, "epsilon": 0.5, "fit_intercept": False}, "real"),
    (
        "LinearSVR",
        {"loss": "squared_epsilon_insensitive", "epsilon": 0.5, "fit_intercept": False},
        "real",
    ),
    ("MultiTaskElasticNet", {"alpha": 0.2, "l1_ratio": 0.7}, "tasks"),
    ("RidgeClassifier", {"alpha": 20.0}, "two"),
    ("RidgeClassifier", {"alpha": 20.0}, "three"),
]


def theirs(name):
    return getattr(svm if name.startswith("LinearSV") else linear_model, name)


def assert_same_fit(name, parameters, y, weights=None):
    is_exact = name in ("QuantileRegressor", "LinearRegression")
    precise = {} if is_exact else {"tol": 1e-10, "max_iter": 100_000}
    other = theirs(name)(**parameters, **precise).fit(DATA.X, y, weights)
    model = getattr(fenchel, name)(**parameters, tol=1e-10).fit(DATA.X, y, weights)
    for attribute in (key for key in vars(other) if key.endswith("_")):
        ours, wanted = getattr(model, attribute), getattr(other, attribute)
        is_placeholder = wanted is None or (attribute == "intercept_" and not model.fit_intercept)
        assert is_placeholder or np.shape(ours) == np.shape(wanted), attribute
    assert_allclose(model.coef_, other.coef_, atol=1e-4)
    assert_allclose(model.predict(DATA.X), other.predict(DATA.X), atol=1e-3, strict=True)
    assert model.score(DATA.X, y) == pytest.approx(other.score(DATA.X, y), abs=1e-4)
    if hasattr(other, "predict_proba"):
        assert_allclose(model.predict_log_proba(DATA.X), other.predict_log_proba(DATA.X), atol=1e-3)


@pytest.mark.parametrize("name", NAMESAKES)
def test_takes_scikit_learns_parameters_in_the_same_places(name):
    ours, other = (
        inspect.signature(cls).parameters for cls in (getattr(fenchel, name), theirs(name))
    )
    for place, (key, parameter) in enumerate(other.items()):
        assert key in ours
        if parameter.kind == parameter.POSITIONAL_OR_KEYWORD:
            assert list(ours)[place] == key
        is_moving = parameter.default in ("warn", "deprecated")
        if key not in ("tol", "max_iter", "solver") and not is_moving:
            assert ours[key].default == parameter.default


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("name", "parameters", "target"), CASES)
def test_agrees_with_scikit_learn(name, parameters, target, weighted):
    assert_same_fit(name, parameters, getattr(DATA, target), DATA.weights if weighted else None)


@pytest.mark.parametrize("class_weight", ["balanced", {0: 3.0, 1: 0.5}])
@pytest.mark.parametrize("y", [DATA.two, DATA.three], ids=["two", "three"])
@pytest.mark.parametrize("name", ["LogisticRegression", "LinearSVC", "RidgeClassifier"])
def test_class_weights_agree_with_scikit_learn(name, y, class_weight):
    parameters = {"class_weight": class_weight, "fit_intercept": False}
    assert_same_fit(name, parameters, y, DATA.weights + 1)


@pytest.mark.parametrize(
    ("name", "parameters", "y"),
    [
        ("Ridge", {"alpha": np.array([1.0, 30.0, 500.0])}, DATA.tasks),
        ("Ridge", {}, DATA.real[:, None]),
        ("Lasso", {"alpha": 0.1}, DATA.real[:, None]),
        ("LogisticRegression", {"C": np.inf}, DATA.two),
    ],
)
def test_special_forms_agree_with_scikit_learn(name, parameters, y):
    assert_same_fit(name, parameters, y)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("name", "parameters", "target"), CASES)
def test_dual_gap_bounds_the_error_in_the_estimators_own_objective(name, parameters, target):
    y = getattr(DATA, target)
    model = getattr(fenchel, name)(**parameters, max_iter=0).fit(DATA.X, y, DATA.weights)
    reached, best = reached_and_best(model, DATA.X, y, DATA.weights)
    assert np.sum(model.dual_gap_) >= reached - best - 1e-7 * best
    if np.ndim(model.dual_gap_) == 0:
        assert model.dual_gap_ == pytest.approx(model.relative_gap_ * reached, rel=1e-6)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"penalty": "l1"}, {"l1_ratio": 1}),
        ({"penalty": "elasticnet", "l1_ratio": 0.4}, {"l1_ratio": 0.4}),
        ({"penalty": None}, {"C": np.inf}),
    ],
)
def test_penalty_is_another_spelling_of_l1_ratio(old, new):
    fits = [fenchel.LogisticRegression(**given).fit(DATA.X, DATA.two) for given in (old, new)]
    assert_array_equal(fits[0].coef_, fits[1].coef_)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (fenchel.LogisticRegression(C=0), "C must be positive"),
        (fenchel.LogisticRegression(C=np.nan), "C must be positive"),
        (fenchel.LogisticRegression(l1_ratio=2), "l1_ratio"),
        (fenchel.LogisticRegression(solver="lbgfs"), "lbgfs"),
        (fenchel.LogisticRegression(class_weight={0: -1}), "class_weight"),
        (fenchel.LogisticRegression(class_weight="even"), "class_weight"),
        (fenchel.LinearSVC(multi_class="crammer_singer"), "multi_class"),
        (fenchel.HuberRegressor(epsilon=0.5), "epsilon"),
        (fenchel.TweedieRegressor(power=3), "convex"),
        (fenchel.RidgeCV([0, 1]), "alphas"),
        (fenchel.RidgeCV(cv=3, alpha_per_target=True), "alpha_per_target"),
        (fenchel.LinearSVC(loss="logistic"), "loss"),
        (fenchel.Lasso(alpha=-1), "alpha"),
        (fenchel.Lasso(max_iter=-1), "max_iter"),
        (fenchel.Lasso(positive="no"), "positive"),
        (fenchel.Ridge(alpha=[1, 2]), "alpha has 2 entries"),
        (fenchel.QuantileRegressor(quantile=1.5), "quantile"),
        (fenchel.LassoCV(rule="2se"), "rule"),
        (fenchel.ElasticNetCV(l1_ratio=0), "alphas"),
        (fenchel.LogisticRegressionCV(Cs=[1, -1]), "Cs"),
        (fenchel.LogisticRegressionCV(refit=False, rule="1se"), "refit"),
        (fenchel.BinaryClassifier("huber"), "Regression"),
        (fenchel.Regression("logistic"), "BinaryClassifier"),
    ],
    ids=str,
)
def test_bad_parameters_are_refused_by_name(model, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(DATA.X, target_for(model, DATA))


@pytest.mark.parametrize("cls", ESTIMATORS)
def test_a_failed_fit_leaves_the_last_one_whole(cls):
    y = target_for(cls(), DATA)
    model = cls().fit(pd.DataFrame(DATA.X, columns=list("abcde")), y)
    before = copy.deepcopy(vars(model))
    with pytest.raises(ValueError, match="NaN"):
        model.fit(np.full((len(y), 2), np.nan), y)
    np.testing.assert_equal(vars(model), before)


def test_a_solver_of_ours_runs_and_a_foreign_name_means_auto():
    assert fenchel.Ridge(solver="fista").fit(DATA.X, DATA.real).solver_ == "fista"
    automatic = fenchel.solve(DATA.X, DATA.real).solver
    assert fenchel.Ridge(solver="lsqr").fit(DATA.X, DATA.real).solver_ == automatic


def test_stopping_short_warns_at_the_callers_line():
    with pytest.warns(ConvergenceWarning, match="relative gap") as seen:
        fenchel.LogisticRegression(max_iter=1).fit(DATA.X, DATA.three)
    assert seen[0].filename == __file__


@pytest.mark.parametrize("y", [DATA.two, DATA.three], ids=["two", "three"])
def test_a_warm_start_begins_where_the_last_fit_ended(y):
    model = fenchel.LogisticRegression(warm_start=True, tol=1e-10).fit(DATA.X, y)
    assert_optimal(model.set_params(max_iter=1, tol=1e-4).fit(DATA.X, y), DATA.X, y)


def test_poisson_offset_equals_rates_weighted_by_exposure():
    exposure = DATA.weights + 0.5
    model = fenchel.PoissonRegressor(alpha=0, tol=1e-12)
    model.fit(DATA.X, DATA.counts, offset=np.log(exposure))
    other = linear_model.PoissonRegressor(alpha=0, tol=1e-10, solver="newton-cholesky")
    other.fit(DATA.X, DATA.counts / exposure, exposure)
    expected = exposure * other.predict(DATA.X)
    assert_allclose(model.predict(DATA.X, offset=np.log(exposure)), expected, rtol=1e-5)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])
@pytest.mark.parametrize("cls", [fenchel.Ridge, fenchel.LogisticRegressionCV, fenchel.Regression])
def test_column_names_are_kept_and_checked(cls, frame):
    X, y = frame(dict(zip("abcde", DATA.X.T, strict=True))), target_for(cls(), DATA)
    model = cls().fit(X, frame({"y": y})["y"])
    assert list(model.feature_names_in_) == list("abcde")
    assert_allclose(model.predict(X), cls().fit(DATA.X, y).predict(DATA.X), atol=1e-6)
    with pytest.raises(ValueError, match="same order"):
        model.predict(X[list("bacde")])
    assert not hasattr(model.fit(DATA.X, y), "feature_names_in_")


def test_parallel_grid_search_routes_weights_through_a_pipeline():
    def scores(model):
        model.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        pipeline = make_pipeline(StandardScaler().set_fit_request(sample_weight=False), model)
        search = GridSearchCV(pipeline, {"lasso__alpha": [0.01, 0.3]}, n_jobs=2)
        search.fit(DATA.X, DATA.real, sample_weight=DATA.weights)
        return search.cv_results_["mean_test_score"]

    with sklearn.config_context(enable_metadata_routing=True):
        wanted = scores(linear_model.Lasso(tol=1e-12))
        assert_allclose(scores(fenchel.Lasso(tol=1e-12)), wanted, rtol=1e-5)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("fit", [fenchel.solve, fenchel.path, fenchel.Ridge().fit])
def test_every_kind_of_frame_has_its_columns_checked(frame, fit):
    data = make()
    columns = dict(zip("abcde", data.X.T, strict=True))
    model = fit(frame(columns), data.real)
    assert len(np.atleast_2d(model.predict(frame(columns)))[0]) == len(data.X)
    with pytest.raises(ValueError, match="order"):
        model.predict(frame({name: columns[name] for name in "bacde"}))
