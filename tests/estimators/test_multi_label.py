"""A y with a column for each label gives the fits of its columns."""

import numpy as np
import pytest
import scipy.sparse as sp
from estimator_data import make
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model, metrics, svm
from sklearn.multiclass import OneVsRestClassifier

import fenchel
from fenchel._native import core

DATA = make(2)
LABELS = (DATA.tasks > [0, 1, -1]).astype(int)
BINARY = [name for name in core.losses if core.classifies(name) and name != "multiclass-logistic"]


@pytest.mark.parametrize("check_every", [None, 5], ids=["apart", "together"])
@pytest.mark.parametrize("loss", BINARY)
def test_every_binary_loss_fits_each_column(loss, check_every):
    keywords = {"loss": loss, "lambd": 0.05, "sample_weight": DATA.weights, "tol": 1e-10}
    fit = fenchel.solve(DATA.X, sp.csc_array(LABELS), check_every=check_every, **keywords)
    each = [fenchel.solve(DATA.X, column, **keywords) for column in LABELS.T]
    assert_allclose(fit.coef.T, [one.coef for one in each], atol=1e-4)
    assert fit.objective == pytest.approx(sum(one.objective for one in each))
    assert_array_equal(fit.predict(DATA.X), fit.decision_function(DATA.X) > 0)


@pytest.mark.parametrize("columns", [2, 3])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("cls", [linear_model.LogisticRegression, svm.LinearSVC])
def test_estimators_agree_with_one_against_the_rest(cls, class_weight, columns):
    Y, has_intercept = LABELS[:, :columns], cls is not svm.LinearSVC
    given = {"class_weight": class_weight, "fit_intercept": has_intercept, "tol": 1e-10}
    model = getattr(fenchel, cls.__name__)(**given).fit(DATA.X, Y)
    for other in (OneVsRestClassifier(cls(**given)).fit(DATA.X, Y), model.to_sklearn()):
        assert_allclose(model.coef_, [one.coef_[0] for one in other.estimators_], atol=1e-4)
        assert_array_equal(model.predict(DATA.X), other.predict(DATA.X))
        assert model.score(DATA.X, Y) == other.score(DATA.X, Y)
        if hasattr(other, "predict_proba"):
            assert_allclose(model.predict_proba(DATA.X), other.predict_proba(DATA.X), atol=1e-4)
    assert model.fit(DATA.X, DATA.three).predict(DATA.X).ndim == 1


@pytest.mark.parametrize("loss", BINARY)
def test_a_label_that_never_or_always_occurs_is_predicted_so(loss):
    Y = np.c_[LABELS[:, 0], np.zeros(90), np.ones(90)]
    fit = fenchel.solve(DATA.X, Y, loss=loss)
    assert fit.converged
    assert_array_equal(fit.predict(DATA.X)[:, 1:], Y[:, 1:])


@pytest.mark.parametrize("scoring", [None, "accuracy", "f1_micro"])
def test_cross_validation_scores_all_the_labels(scoring):
    rows = np.arange(90)
    search = fenchel.cross_validate_path(
        DATA.X, LABELS, loss="logistic", lambds=[0.03], cv=[(rows, rows)], scoring=scoring
    )
    chances, guesses = search.best.predict_proba(DATA.X), search.best.predict(DATA.X)
    wanted = {
        None: -metrics.log_loss(LABELS.ravel(), chances.ravel()),
        "accuracy": metrics.accuracy_score(LABELS, guesses),
        "f1_micro": metrics.f1_score(LABELS, guesses, average="micro"),
    }
    assert search.scores.item() == pytest.approx(wanted[scoring], rel=1e-4)


def test_other_matrices_are_refused():
    with pytest.raises(ValueError, match="only 0 and 1"):
        fenchel.solve(DATA.X, 2 * LABELS, loss="logistic")
    with pytest.raises(ValueError, match="only 0 and 1"):
        fenchel.LinearSVC().fit(DATA.X, 2 * LABELS)
    with pytest.raises(ValueError, match="a binary loss"):
        fenchel.MultiClassifier().fit(DATA.X, LABELS)
