"""Columns that the data do not determine, fixed effects, selection, printing and bad input."""

import dataclasses
import pickle
import time

import numpy as np
import pytest
import scipy.sparse as sp
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.sparse.linalg import aslinearoperator
from sklearn import datasets, linear_model

import fenchel

X, Y = datasets.load_diabetes(return_X_y=True, as_frame=True)
OLS = fenchel.solve(X, Y, penalty="none")


def one_hot(codes):
    return sp.csr_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)))


def panel(firms, years=5):
    rng = np.random.default_rng(0)
    firm, year = np.divmod(np.arange(firms * years), years)
    x = rng.normal(size=(len(firm), 2))
    counts = rng.poisson(np.exp(x @ [0.3, -0.2] + rng.normal(size=firms)[firm] - 0.5))
    return sp.hstack([x, one_hot(year), one_hot(firm)], format="csr"), counts, firm


def test_aliased_columns_are_named_and_leave_the_others_alone():
    more = X.assign(twice=2 * X.bmi, empty=0.0)
    table = fenchel.summarize(fenchel.solve(more, Y, penalty="none"), more, Y).to_frame()
    plain = fenchel.summarize(OLS, X, Y).to_frame().drop("bmi")
    assert_allclose(table.std_error[plain.index], plain.std_error, rtol=1e-6)
    lost = table.drop(plain.index)
    assert lost.p_value.isna().all()
    assert np.isinf(lost.error_bound).all()
    theirs = fenchel.summarize(linear_model.LinearRegression().fit(more, Y), more, Y)
    assert (theirs.aliased, theirs.separated) == (("bmi", "twice", "empty"), ())


@pytest.mark.filterwarnings("ignore:Some rows are separated")
@pytest.mark.parametrize("module", [fenchel, linear_model])
def test_a_separating_column_is_named_and_its_rows_drop_out(module):
    y = Y > 140
    more = X.assign(sure=(y & (X.age > 0.06)).astype(float))
    model = module.LogisticRegression(C=np.inf, tol=1e-10, max_iter=1000).fit(more, y)
    table = fenchel.summarize(model, more, y)
    rest = more.sure == 0
    theirs = sm.Logit(y[rest], sm.add_constant(X[rest])).fit(disp=False)
    assert (table.separated, table.aliased) == (("sure",), ())
    assert np.isnan(table.p_value[-1])
    assert np.isinf(table.error_bound[-1])
    assert_allclose(table.std_error[:-1], theirs.bse, rtol=1e-4)
    assert (abs(table.coef[:-1] - theirs.params) <= table.error_bound[:-1]).all()
    assert table.error_bound[:-1].max() < 0.1


def test_classes_that_are_wholly_separable():
    with pytest.warns(match="separable"):
        fit = fenchel.solve(X, X.bmi > 0, loss="logistic", penalty="none")
    table = fenchel.summarize(fit, X, X.bmi > 0)
    assert "bmi" in table.separated
    assert np.isnan(table.p_value).all()


@pytest.mark.filterwarnings("ignore:Some rows are separated")
@pytest.mark.parametrize("loss", ["square", "poisson"])
def test_fixed_effects(loss):
    """The columns are collinear, and under the Poisson loss some firms have no events."""
    design, y, firm = panel(220)
    fit = fenchel.solve(design, y, loss=loss, penalty="none", tol=1e-10)
    table = fenchel.summarize(fit, design, y, cov="cluster", clusters=firm, only=[1, "x0"])
    kept = (np.bincount(firm, y) > 0) | (loss == "square")
    dense = design[kept[firm]][:, np.r_[0, 1, 3:7, 7 + np.flatnonzero(kept)]].toarray()
    family = sm.families.Poisson() if loss == "poisson" else None
    options = {"groups": firm[kept[firm]], "use_correction": False}
    theirs = sm.GLM(y[kept[firm]], dense, family).fit(cov_type="cluster", cov_kwds=options)
    correction = 220 / 219 * 1099 / (1100 - 226)
    assert table.names == ("x1", "x0")
    assert_allclose(table.covariance, correction * theirs.cov_params()[1::-1, 1::-1], rtol=1e-5)
    assert table.separated == tuple(f"x{7 + j}" for j in np.flatnonzero(~kept))
    assert table.error_bound.max() < 1e-4


def test_a_table_past_memory_is_refused_at_once_and_only_gives_it():
    design, y, _ = panel(40_000, 2)
    fit = fenchel.solve(design, y, penalty="none")
    start = time.process_time()
    with pytest.raises(ValueError, match=r"would take .* GB.*only="):
        fenchel.summarize(fit, design, y)
    assert time.process_time() - start < 2
    changes = design[1::2, :2].toarray() - design[::2, :2].toarray()
    theirs = sm.OLS(y[1::2] - y[::2], sm.add_constant(changes)).fit()
    assert_allclose(fenchel.summarize(fit, design, y, only=[0, 1]).std_error, theirs.bse[1:])


def test_selection_leaves_no_p_value_and_says_why():
    fits = fenchel.path(X, Y, penalty="elastic-net", lambd2_ratio=0.01, n_lambdas=8)
    table = fenchel.summarize(fits[3], X, Y)
    for field in ("std_error", "statistic", "p_value", "lower", "upper", "covariance"):
        assert np.isnan(getattr(table, field)).all()
    assert table.objective == pytest.approx(fits.objective[3])
    assert table.df_model == np.count_nonzero(fits[3].coef)
    assert "select" in repr(table)
    assert "p value" not in repr(table)


def test_rows_without_weight_count_for_nothing():
    weights, groups = np.arange(442) >= 100, np.arange(442) // 20
    fit = fenchel.solve(X, Y, penalty="none", sample_weight=weights)
    table = fenchel.summarize(fit, X, Y, weights, cov="cluster", clusters=groups)
    rest = fenchel.summarize(fit, X[100:], Y[100:], cov="cluster", clusters=groups[100:])
    assert_allclose(table.p_value, rest.p_value, rtol=1e-6)
    assert table.aic == pytest.approx(rest.aic)


def test_an_operator():
    table = fenchel.summarize(OLS, aslinearoperator(X.to_numpy()), Y, cov="robust")
    assert_allclose(table.std_error, fenchel.summarize(OLS, X, Y, cov="robust").std_error)


def test_the_table_prints_and_pickles():
    frame = X.rename(columns={"bmi": "<bmi>"})
    table = fenchel.summarize(fenchel.Ridge(0).fit(frame, Y), frame, Y, level=0.9)
    table = pickle.loads(pickle.dumps(table))
    row = next(line.split() for line in repr(table).splitlines() if line.startswith("<bmi>"))
    numbers = table.to_frame().loc["<bmi>"][:7].astype(float)
    assert_allclose(np.array(row[1:], float), numbers, rtol=0.1)
    assert float(row[-1]) >= numbers.error_bound
    assert "95%" in repr(table)
    assert "<th>&lt;bmi&gt;</th>" in table._repr_html_()


def test_other_data_than_the_fit_had_get_a_warning():
    with pytest.warns(match="Pass the X, y, sample_weight and offset"):
        fenchel.summarize(OLS, X, Y, sample_weight=1 + np.arange(442) % 2)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"cov": "HC3"}, "unknown cov"),
        ({"cov": "cluster"}, "needs clusters"),
        ({"clusters": np.arange(442)}, "clusters is set"),
        ({"cov": "cluster", "clusters": np.ones(442)}, "at least two"),
        ({"cov": "cluster", "clusters": [1, 2]}, "clusters has 2 entries"),
        ({"cov": "cluster", "clusters": np.full(442, np.nan)}, "clusters contains NaN"),
        ({"level": 95}, "level must lie"),
        ({"only": ["bmis"]}, "did you mean 'bmi'"),
        ({"only": []}, "only is empty"),
        ({"X": X.to_numpy()[:, :3]}, "10 features"),
        ({"X": X.iloc[:, ::-1]}, "columns of X differ"),
        ({"model": dataclasses.replace(OLS, problem=None)}, "does not record"),
        ({"model": linear_model.SGDRegressor()}, "summarize cannot state"),
        ({"model": fenchel.GLM()}, "not fitted"),
    ],
)
def test_bad_input(arguments, words):
    with pytest.raises(ValueError, match=words):
        fenchel.summarize(**{"model": OLS, "X": X, "y": Y} | arguments)
