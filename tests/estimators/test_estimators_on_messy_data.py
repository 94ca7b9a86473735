"""The kinds of input that break linear-model libraries in practice."""

import multiprocessing

import numpy as np
import pytest
import scipy.sparse as sp
from estimator_data import ESTIMATORS, assert_optimal, make, target_for
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from sklearn.datasets import load_breast_cancer
from sparse_forms import stored_twice, with_indices

from fenchel import (
    ElasticNet,
    Lasso,
    LassoCV,
    LinearSVC,
    LogisticRegression,
    MultiTaskLasso,
    PoissonRegressor,
    QuantileRegressor,
    Ridge,
)

DATA = make(1, density=0.6)
PLAIN = [
    LogisticRegression(),
    LinearSVC(),
    Ridge(),
    ElasticNet(0.05),
    MultiTaskLasso(0.05),
    QuantileRegressor(alpha=0.01),
    PoissonRegressor(alpha=0.1),
]


def check(model, X, y, weights=None):
    assert_optimal(model.fit(X, y, weights), X, y, weights)


FORMS = {
    "coo": sp.coo_matrix,
    "stored twice": lambda X: stored_twice(sp.csr_array(X)),
    "64-bit indices": lambda X: with_indices(sp.csc_array(X), np.int64),
    "strided and reversed": lambda X: X[::-1].repeat(2, axis=1)[::-1, ::2],
    "booleans": lambda X: X > 1,
    "small integers": lambda X: np.abs(40 * X).astype(np.uint8),
    "float32 far from the origin": lambda X: (X + 2000).astype(np.float32),
    "sparse float32 far from the origin": lambda X: sp.csr_array(X + 2000, dtype=np.float32),
    "columns in the thousands": lambda X: X * [1, 3000, 1, 1e-3, 1] + [0, 5000, 0, 0, 0],
    "a constant and an empty column": lambda X: X * [1, 1, 1, 0, 0] + [0, 0, 0, 0.3, 0],
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("model", PLAIN, ids=str)
def test_every_form_of_x_reaches_the_optimum(model, form):
    X = FORMS[form](DATA.X)
    check(model, X, target_for(model, DATA))
    dense = (X.toarray() if sp.issparse(X) else X).astype(float)
    if isinstance(model, Ridge):
        assert_allclose(model.predict(X), dense @ model.coef_ + model.intercept_, atol=1e-9)


def test_unscaled_measurements():
    check(LogisticRegression(), *load_breast_cancer(return_X_y=True))


def test_hinge_on_uncentred_overlapping_classes():
    check(LinearSVC(loss="hinge", C=3), DATA.X * [1, 5, 10, 1, 2] + 4, DATA.two)


def test_nearly_collinear_columns():
    t = np.linspace(1, 2.5, 80)
    check(Lasso(1e-4), np.vander(t, 7)[:, :-1], np.cos(4 * t) + 0.1 * DATA.real[:80])


def test_liblinears_name_does_not_bring_its_penalty_on_the_intercept():
    check(LogisticRegression(C=0.05, solver="liblinear"), DATA.X + 50, DATA.two)


def test_separable_classes_under_a_weak_penalty():
    y = DATA.X @ [1, -1, 0.5, 0, 0] > 0.2
    check(LogisticRegression(C=1e5), DATA.X, y)


def test_a_high_quantile_of_many_heavy_tailed_rows():
    data = make(2, n=2500)
    y = data.real + np.random.default_rng(2).standard_cauchy(2500)
    check(QuantileRegressor(quantile=0.95, alpha=0.002), data.X, y)


@pytest.mark.parametrize("unit", [1e-10, 1e10])
def test_the_unit_of_y_does_not_matter(unit):
    for model in (Lasso(0.05 * unit), QuantileRegressor(alpha=0.05)):
        model.fit(DATA.X, unit * DATA.real)
        model.alpha, model.coef_, model.intercept_ = (
            0.05,
            model.coef_ / unit,
            model.intercept_ / unit,
        )
        assert_optimal(model, DATA.X, DATA.real)


def test_the_first_coefficient_enters_exactly_at_the_critical_alpha():
    critical = np.abs(np.cov(DATA.X.T, DATA.real, bias=True)[-1, :-1]).max()
    assert not Lasso(1.001 * critical).fit(DATA.X, DATA.real).coef_.any()
    assert np.count_nonzero(Lasso(0.99 * critical, tol=1e-10).fit(DATA.X, DATA.real).coef_) == 1


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("cls", ESTIMATORS)
def test_read_only_files_are_fitted_like_arrays(cls, order, tmp_path):
    """The files are mapped without write access, so any write to them would crash."""
    arrays = [np.asarray(a, order=order) for a in (DATA.X, target_for(cls(), DATA), DATA.weights)]
    for index, array in enumerate(arrays):
        np.save(tmp_path / f"{index}.npy", array)
    mapped = [np.load(tmp_path / f"{index}.npy", mmap_mode="r") for index in range(3)]
    copies = [array.copy(order) for array in arrays]
    assert_allclose(cls().fit(*mapped).coef_, cls().fit(*copies).coef_, atol=1e-9)
    np.testing.assert_equal(copies, arrays)


@pytest.mark.parametrize("labels", [(3, 9), (-2.0, 5.0), ("cat", "dog"), (False, True)], ids=str)
@pytest.mark.parametrize("cls", [LogisticRegression, LinearSVC])
def test_labels_are_only_names(cls, labels):
    labels = np.array(labels)
    plain, named = cls().fit(DATA.X, DATA.two), cls().fit(DATA.X, labels[DATA.two])
    assert_array_equal(named.coef_, plain.coef_)
    assert_array_equal(named.predict(DATA.X), labels[plain.predict(DATA.X)], strict=True)


@pytest.mark.parametrize("bad", [np.nan, -np.inf])
@pytest.mark.parametrize("cls", ESTIMATORS)
def test_one_bad_number_is_refused_wherever_it_is(cls, bad):
    good = [DATA.X, target_for(cls(), DATA), DATA.weights]
    for place, name in enumerate(["X", "y", "sample_weight"]):
        spoilt = [array.astype(float) for array in good]
        spoilt[place].flat[-1] = bad
        with pytest.raises(ValueError, match=rf"{name}\b.*(NaN|inf)"):
            cls().fit(*spoilt)
    with pytest.raises(ValueError, match=r"NaN|inf"):
        cls().fit(*good).predict(sp.csr_array([[0, 0, 0, 0, bad]]))


@pytest.mark.parametrize("cls", [LogisticRegression, LinearSVC])
def test_a_class_of_no_weight_keeps_its_column_and_is_never_predicted(cls):
    kept = DATA.three != 1
    model = cls(tol=1e-9).fit(DATA.X, DATA.three, kept)
    assert_array_equal(model.classes_, [0, 1, 2])
    # Two columns of opposite sign pay half the penalty for the same multinomial odds.
    without = cls(tol=1e-9, C=2 if cls is LogisticRegression else 1)
    without.fit(DATA.X[kept], DATA.three[kept])
    assert_array_equal(model.predict(DATA.X), without.predict(DATA.X))


@pytest.mark.parametrize("level", [0, -2.6])
@pytest.mark.parametrize("model", [Lasso(), Ridge(), QuantileRegressor(), LassoCV()], ids=str)
def test_a_constant_target_and_a_single_row_give_a_constant(model, level):
    for n in (len(DATA.X),) if isinstance(model, LassoCV) else (1, len(DATA.X)):
        assert_allclose(model.fit(DATA.X[:n], np.full(n, level)).predict(DATA.X), level, atol=1e-7)


def test_a_single_column_is_soft_thresholded():
    (variance, covariance), _ = np.cov(DATA.X[:, 0], DATA.real, bias=True)
    model = Lasso(abs(covariance) / 4, tol=1e-12).fit(DATA.X[:, :1], DATA.real)
    assert_allclose(model.coef_, [0.75 * covariance / variance], rtol=1e-5, strict=True)


def test_a_warm_start_survives_other_classes_and_columns():
    model = LogisticRegression(warm_start=True)
    for columns, y in [(5, DATA.three), (5, DATA.two), (3, DATA.two), (5, DATA.three + 1)]:
        check(model, DATA.X[:, :columns], y)


@pytest.mark.parametrize("y", [DATA.two, DATA.three], ids=["two", "three"])
def test_probabilities_do_not_overflow_far_from_the_data(y):
    model = LogisticRegression().fit(DATA.X, y)
    scores = 1e6 * DATA.X @ model.coef_.T + model.intercept_
    logits = scores if y is DATA.three else np.c_[0 * scores, scores]
    assert_allclose(model.predict_proba(1e6 * DATA.X), special.softmax(logits, 1), atol=1e-9)
    assert_allclose(
        model.predict_log_proba(1e6 * DATA.X), special.log_softmax(logits, 1), atol=1e-6
    )


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.parametrize(
    "model", [LogisticRegression(n_jobs=2), LassoCV(alphas=3, n_jobs=2)], ids=str
)
def test_a_forked_child_can_fit_after_its_parent(model):
    data = make(3, n=8000, p=50)
    model.fit(data.X, data.two)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        child = pool.apply_async(model.fit, (data.X, data.two)).get(timeout=300)
    assert_allclose(child.coef_, model.coef_, atol=1e-9)


@pytest.mark.parametrize(
    "names",
    [
        np.array([1.0, 4.0]),
        np.array([3, 7], object),
        np.array([b"a", b"b"]),
        np.array(["a", "b"], "T"),
    ],
)
def test_any_labels_that_fit_can_be_scored(names):
    codes = (DATA.X[:, 0] + np.cos(np.arange(len(DATA.X))) > DATA.X[:, 0].mean()).astype(int)
    plain = LogisticRegression().fit(DATA.X, codes)
    expected = np.average(plain.predict(DATA.X) == codes, weights=DATA.weights)
    model = LogisticRegression().fit(DATA.X, names[codes])
    assert model.score(DATA.X, names[codes], DATA.weights) == pytest.approx(expected)


@pytest.mark.parametrize("labels", [(0.0, 2.0), (-1, 1), ("1", "2"), (False, True)])
@pytest.mark.parametrize("cls", [LogisticRegression, LinearSVC])
def test_class_weight_goes_by_the_label_itself(cls, labels):
    data = make()
    weighted = cls(class_weight=dict(zip(labels, (1, 7), strict=True)))
    weighted.fit(data.X, np.array(labels)[data.two])
    assert_allclose(weighted.coef_, cls().fit(data.X, data.two, 1 + 6 * data.two).coef_)
    with pytest.raises(ValueError, match="are not in class_weight"):
        cls(class_weight={9: 2}).fit(data.X, np.array(labels)[data.two])
