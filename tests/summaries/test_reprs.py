"""Fits, paths and searches print what a reader looks for first."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import datasets, metrics

import fenchel

X, Y = datasets.load_diabetes(return_X_y=True, as_frame=True, scaled=False)


def rows_of(thing):
    return {line.split()[0]: line.split()[1:] for line in repr(thing).splitlines()}


def test_a_fit_shows_its_problem_its_gap_and_its_largest_coefficients():
    fit = fenchel.solve(X, Y, penalty="elastic-net", lambd=0.01, lambd2=0.02, standardize=True)
    assert "square loss, elastic-net penalty, lambd=0.01, lambd2=0.02, standardize" in repr(fit)
    assert f"gap {fit.gap:.2g}" in repr(fit)
    largest = (fit.coef * X.std()).abs().nlargest(8).index
    assert list(rows_of(fit))[-8:] == list(largest)
    assert float(rows_of(fit)["bmi"][0]) == pytest.approx(fit.coef[2], rel=1e-4)


def test_a_fit_of_many_classes_that_stopped_early():
    labels = np.array(["low", "middle", "high"])[np.digitize(Y, [100, 200])]
    with pytest.warns(match="max_epochs"):
        fit = fenchel.solve(X, labels, loss="multiclass-logistic", solver="ista", max_epochs=3)
    assert "not converged (max_epochs)" in repr(fit)
    assert "high: bmi" in repr(fit)


def test_a_path_shows_its_sizes_and_the_deviance_explained():
    fits = fenchel.path(X, Y, loss="poisson", n_lambdas=5)
    theirs = [metrics.d2_tweedie_score(Y, means, power=1) for means in fits.predict(X)]
    assert_allclose(fits.explained, theirs, atol=1e-10)
    assert rows_of(fits)["3"][1:3] == [str(np.count_nonzero(fits[3].coef)), f"{theirs[3]:.1%}"]


@pytest.mark.parametrize("relax", [False, True])
def test_a_search_shows_both_choices(relax):
    search = fenchel.cross_validate_path(X, Y, n_lambdas=8, relax=relax)
    best, one_se = (np.array(rows_of(search)[name], float) for name in ("best", "one_se"))
    assert_allclose(best[[0, -2]], [search.best_lambd, search.mean_score.max()], rtol=1e-3)
    assert one_se[0] == pytest.approx(search.one_se_lambd, rel=1e-3)
    assert best[-2] - 1.05 * best[-1] <= one_se[-2] <= best[-2]
