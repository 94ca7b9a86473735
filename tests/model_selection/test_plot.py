"""The pictures show the numbers that the results hold."""

import numpy as np
import pandas as pd
import pytest
from estimator_data import make
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import fenchel
from fenchel import plot

DATA = make(8)


@pytest.fixture
def ax():
    figure = Figure()
    yield figure.subplots()
    figure.draw_without_rendering()


def curves(ax):
    return {line.get_label(): line.get_xydata().T for line in ax.lines}


@pytest.mark.parametrize(("y", "penalty"), [(DATA.real, "l1"), (DATA.tasks, "l1l2")])
def test_coefficient_path(ax, y, penalty):
    fits = fenchel.path(DATA.X, y, penalty=penalty, n_lambdas=10)
    plot.coefficient_path(fits, feature_names="abcde", scale=[1, 2, 3, 4, 5], ax=ax)
    second = fits.coef[:, 1] if y.ndim == 1 else np.linalg.norm(fits.coef[:, 1], axis=1)
    assert_allclose(curves(ax)["b"][:, ::-1], [fits.lambds, 2 * second])


def test_a_path_has_its_own_names_and_scale(ax):
    X = pd.DataFrame(DATA.X * [1, 2, 3, 4, 5], columns=list("abcde"))
    fits = fenchel.path(X, DATA.real, standardize=True, n_lambdas=10)
    plot.coefficient_path(fits, ax=ax)
    assert_allclose(curves(ax)["b"][1, ::-1], fits.coef[:, 1] * X.b.std(ddof=0))
    assert ax.get_ylabel() == "coefficient, per standard deviation"


@pytest.mark.parametrize("penalty", ["none", "l1"])
def test_coefficients(ax, penalty):
    table = fenchel.summarize(fenchel.solve(DATA.X, DATA.real, penalty=penalty), DATA.X, DATA.real)
    plot.coefficients(table, max_rows=3, ax=ax)
    rows = table.to_frame().loc[[label.get_text() for label in ax.get_yticklabels()]]
    widths = rows.upper - rows.lower if penalty == "none" else 2 * rows.error_bound
    bars = np.array(ax.collections[0].get_segments())[:, :, 0]
    assert len(rows) == 3
    assert_allclose([bars.mean(axis=1), np.ptp(bars, axis=1)], [rows.coef, widths])


def test_a_relaxed_search_has_a_curve_for_each_gamma(ax):
    result = fenchel.cross_validate_path(DATA.X, DATA.real, n_lambdas=5, relax=True)
    plot.cross_validation(result, ax=ax)
    assert_allclose(curves(ax)["gamma 0.25"][1, ::-1], -result.relaxed_scores[1].mean(axis=1))


def test_cross_validation_of_a_path(ax):
    result = fenchel.cross_validate_path(DATA.X, DATA.real, n_lambdas=10)
    plot.cross_validation(result, ax=ax)
    assert_allclose(ax.lines[0].get_ydata(), -result.mean_score)
    bars = np.array(ax.collections[0].get_segments())
    assert_allclose(np.ptp(bars[:, :, 1], axis=1), 2 * result.standard_error)
    assert_allclose(curves(ax)["within one standard error"][0], result.one_se_lambd)
    assert ax.get_ylabel() == "held-out mean squared error"


@pytest.mark.parametrize(
    ("model", "chosen"),
    [
        (fenchel.LassoCV(alphas=[0, 0.01, 0.1]), "alpha_"),
        (fenchel.ElasticNetCV(l1_ratio=[0.1, 0.9], alphas=8), "alpha_"),
        (fenchel.LogisticRegressionCV(l1_ratios=[0, 1]), "C_"),
    ],
)
def test_cross_validation_of_an_estimator(ax, model, chosen):
    plot.cross_validation(model.fit(DATA.X, DATA.two), ax=ax)
    assert_allclose(curves(ax)["best"][0], getattr(model, chosen))


def test_convergence(ax):
    fit = fenchel.solve(DATA.X, DATA.two, loss="logistic", solver="fista")
    plot.convergence(fit, ax=ax)
    assert_allclose(curves(ax)["fista"], [fit.history.epochs, fit.history.relative_gap])


def test_the_wrong_result_is_refused(ax):
    for draw in (plot.coefficient_path, plot.coefficients, plot.cross_validation):
        with pytest.raises(TypeError, match="takes the result"):
            draw(fenchel.solve(DATA.X, DATA.real), ax=ax)
