"""`solve` and the estimators tell class labels from a continuous target in the same way."""

from functools import partial

import numpy as np
import pytest

import fenchel
from fenchel._native import core


def refuses(fit, y):
    try:
        fit(np.zeros((len(y), 1)), y)
    except ValueError as error:
        assert "class" in str(error)  # noqa: PT017
        return True
    return False


@pytest.mark.parametrize(
    ("classes", "rows", "step", "is_refused"),
    [
        (1, 8, 1, True),
        (2, 2, 1.0, False),
        (3, 4, 0.5, True),
        (11, 11, 1, False),
        (11, 220, 0.5, True),
        (core.max_classes + 1, core.max_classes + 1, 1, True),
    ],
)
def test_one_rule_tells_classes_from_a_continuous_target(classes, rows, step, is_refused):
    y = step * (np.arange(rows) % classes)
    assert refuses(partial(fenchel.solve, loss="multiclass-logistic"), y) == is_refused
    assert refuses(fenchel.LogisticRegression().fit, y) == is_refused


def test_only_an_estimator_refuses_two_labels_with_fractions():
    y = np.arange(50) % 2 / 2
    assert refuses(fenchel.LogisticRegression().fit, y)
    for fit in (fenchel.solve, partial(fenchel.cross_validate_path, lambds=[1])):
        assert not refuses(partial(fit, loss="logistic"), y)


@pytest.mark.parametrize("loss", ["logistic", "probit", "multiclass-logistic"])
def test_a_class_without_weight_leaves_a_modest_intercept_and_a_tiny_gap(loss):
    X, y = np.arange(12.0)[:, None], np.arange(12) % 2
    fit = fenchel.solve(X, y, loss=loss, sample_weight=y)
    assert fit.predict(X).all()
    assert np.abs(fit.intercept).max() < 2 * 745  # a last doubling from where exp underflows
    assert fit.gap < 1e-15
