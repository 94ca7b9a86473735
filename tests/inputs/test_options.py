"""Every option of every entry point refuses a wrong type or range, with an error that names it."""

import numpy as np
import pytest
from estimator_data import ESTIMATORS, make, target_for

import fenchel
from fenchel import optimize

DATA = make(n=30)
NEVER_VALID = ["a", object(), 1j, np.nan, np.full((2, 3), np.nan)]
# Any value has a truth value, and the others are taken only for scikit-learn's sake.
IGNORED = {"verbose", "copy_X", "precompute"}


def assert_refused(call, names):
    for name in sorted(set(names) - IGNORED):
        for value in NEVER_VALID:
            with pytest.raises((TypeError, ValueError)) as caught:
                call(**{name: value})
            message = str(caught.value)
            assert name in message, value
            assert "incompatible function arguments" not in message


def test_solve():
    names = fenchel.solve.__kwdefaults__
    assert_refused(lambda **given: fenchel.solve(DATA.X, DATA.real, **given), names)


def test_path():
    names = ["lambds", "n_lambdas", "lambda_min_ratio", "lambd2_ratio"]
    assert_refused(lambda **given: fenchel.path(DATA.X, DATA.real, **given), names)


def test_certify():
    def call(**given):
        fenchel.certify(DATA.X, DATA.real, np.zeros(5), 0.0, **given)

    assert_refused(call, ["method", "fit_intercept"])


@pytest.mark.parametrize("function", [optimize.minimize, optimize.continuation])
def test_optimisers(function):
    def call(**given):
        function(lambda x, *_: x @ x, np.ones(2), **{"jac": lambda x, *_: 2 * x} | given)

    assert_refused(call, function.__kwdefaults__)


def test_a_penalty_as_a_function():
    assert_refused(lambda step: optimize.Penalty("l1")(np.ones(2), step), ["step"])


@pytest.mark.parametrize("cls", [*ESTIMATORS, fenchel.LowRankModel, fenchel.CoxRegressor])
def test_estimators(cls):
    y = target_for(cls(), DATA)
    names = cls().get_params().keys() - {"cv"}  # which scikit-learn reads
    if cls is fenchel.QuantileRegressor:
        names -= {"solver_options"}  # those of scikit-learn's linear programme
    if cls in (fenchel.LogisticRegression, fenchel.LogisticRegressionCV):
        names -= {"intercept_scaling"}  # which has a meaning only under LIBLINEAR
    assert_refused(lambda **given: cls(**given).fit(DATA.X, y), names)


@pytest.mark.parametrize("value", [0.5, 2.5, 0, -1, np.inf, np.nan, 10**400])
@pytest.mark.parametrize(
    ("solver", "name"),
    [
        ("quasi-newton", "memory"),
        ("slbfgs", "memory"),
        ("qning-svrg", "memory"),
        ("common-directions", "directions"),
        ("common-directions", "inner_iterations"),
    ],
)
def test_a_count_in_solver_options_is_a_positive_integer(solver, name, value):
    with pytest.raises(ValueError, match=name):
        fenchel.solve(DATA.X, DATA.real, solver=solver, solver_options={name: value})


@pytest.mark.parametrize("solver", ["quasi-newton", "slbfgs", "qning-miso"])
def test_the_least_memory_works(solver):
    assert fenchel.solve(DATA.X, DATA.real, solver=solver, solver_options={"memory": 1}).converged


def test_a_fit_that_would_never_check_its_gap_needs_another_end():
    with pytest.raises(ValueError, match="check_every is infinite"):
        fenchel.solve(DATA.X, DATA.real, solver="miso", check_every=np.inf)
    fit = fenchel.solve(DATA.X, DATA.real, solver="miso", check_every=np.inf, max_epochs=500)
    assert fit.converged


def test_a_continuation_that_would_never_reach_mu_min_is_refused():
    with pytest.raises(ValueError, match="shrink is so near 1"):
        optimize.continuation(lambda x, mu: (x @ x, 2 * x), [1.0], jac=True, shrink=1 - 1e-15)
