"""GLM against its objective as cvxpy states it, and against scikit-learn's conventions."""

import cvxpy as cp
import numpy as np
import pytest
from estimator_data import make
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import estimator_checks_generator

import fenchel
from fenchel import GLM

DATA = make(3)
FAMILIES = {
    "gaussian": (DATA.real, lambda y, z: (y - z) ** 2),
    "binomial": (DATA.two, lambda y, z: cp.logistic(-cp.multiply(2 * y - 1, z))),
    "laplacian": (DATA.real, lambda y, z: cp.abs(y - z)),
    "poisson": (DATA.counts, lambda y, z: cp.exp(z) - cp.multiply(y, z)),
}


@pytest.mark.parametrize("alpha", [0, 0.4, 1])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_objective_and_its_gap_are_the_papers(family, alpha):
    y, loss = FAMILIES[family]
    w, b = cp.Variable(5), cp.Variable()
    penalty = 0.05 * ((1 - alpha) / 2 * cp.sum_squares(w) + alpha * cp.norm1(w))
    objective = DATA.weights @ loss(y, DATA.X @ w + b) / DATA.weights.sum() + penalty
    best = cp.Problem(cp.Minimize(objective)).solve(cp.CLARABEL)
    for tol in (0.1, 1e-6):
        model = GLM(family, 0.05, alpha, tol=tol).fit(DATA.X, y, DATA.weights)
        w.value, b.value = model.coef_.ravel(), np.ravel(model.intercept_)[0]
        assert_allclose(model.objective_, objective.value, rtol=1e-12)
        assert model.objective_ - best <= model.dual_gap_ + 1e-7
        assert model.relative_gap_ <= tol
    assert_allclose(model.objective_, best, rtol=2e-6)


def test_the_papers_listing_runs():
    md = GLM(family="binomial", max_iters=200, lambda_=1e-4, alpha=0, verbose=False, tol=1e-4)
    md.fit(DATA.X, DATA.two)
    theirs = fenchel.LogisticRegression(C=1e4 / len(DATA.X)).fit(DATA.X, DATA.two)
    assert_allclose(md.predict_proba(DATA.X), theirs.predict_proba(DATA.X), atol=1e-2)
    assert md.score(DATA.X, DATA.two) == np.mean(md.predict(DATA.X) == DATA.two)


def test_the_family_decides_what_kind_of_estimator_it_is():
    model = GLM("binomial")
    with pytest.raises(NotFittedError):
        model.predict(DATA.X)
    labels = np.array(["a", "b", "c"])[DATA.three]
    assert is_classifier(model.fit(DATA.X, labels))
    assert_array_equal(model.predict(DATA.X), model.classes_[model.predict_proba(DATA.X).argmax(1)])
    assert is_regressor(model.set_params(family="poisson").fit(DATA.X, DATA.counts))
    assert not hasattr(model, "predict_proba")
    assert not hasattr(model, "classes_")
    assert_allclose(model.predict(DATA.X), np.exp(DATA.X @ model.coef_ + model.intercept_))


def test_an_offset_is_a_known_part_of_the_prediction():
    offset = DATA.X[:, 0] ** 2
    shifted = GLM(tol=1e-12).fit(DATA.X, DATA.real + offset, offset=offset)
    plain = GLM(tol=1e-12).fit(DATA.X, DATA.real)
    assert_allclose(shifted.predict(DATA.X, offset), plain.predict(DATA.X) + offset, atol=1e-5)


@pytest.mark.parametrize(
    "bad", [{"family": "gauss"}, {"lambda_": -1}, {"alpha": 2}, {"max_iters": -1}], ids=str
)
def test_bad_parameters_are_refused_by_name(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        GLM(**bad).fit(DATA.X, DATA.real)


@pytest.mark.filterwarnings("ignore:.*short of tol")
@pytest.mark.parametrize("family", ["binomial", "laplacian", "poisson"])
def test_the_other_families_pass_scikit_learns_checks(family):
    for model, check in estimator_checks_generator(GLM(family)):
        needs_digits = check.func.__name__.startswith("check_sample_weight_equivalence")
        check(GLM(family, tol=1e-15) if needs_digits else model)


def test_a_score_allows_for_the_offset():
    offset = 100 * np.cos(np.arange(len(DATA.X)))
    y = DATA.X[:, 0] + offset
    assert GLM().fit(DATA.X, y, offset=offset).score(DATA.X, y, offset=offset) > 0.999
