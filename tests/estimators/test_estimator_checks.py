"""scikit-learn's own conformance checks, on every estimator at its defaults."""

import pytest
from estimator_data import ESTIMATORS
from sklearn.utils.estimator_checks import estimator_checks_generator


def checks():
    for cls in ESTIMATORS:
        for estimator, check in estimator_checks_generator(cls()):
            name = check.func.__name__
            # These compare predictions to 7 digits, and a gap g fixes them only to about sqrt(g).
            needs_digits = name.startswith("check_sample_weight_equivalence")
            yield pytest.param(
                cls(tol=1e-15) if needs_digits else estimator,
                check,
                id=f"{cls.__name__}-{name}",
                marks=[pytest.mark.filterwarnings("ignore:.*short of tol")] if needs_digits else [],
            )


@pytest.mark.parametrize(("estimator", "check"), list(checks()))
def test_scikit_learn_check(estimator, check):
    check(estimator)
