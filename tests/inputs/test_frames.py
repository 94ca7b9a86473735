"""A data frame gives the fit of its one-hot matrix, which pandas' get_dummies builds here."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
import statsmodels.formula.api as smf
from sklearn import linear_model

import fenchel

REGIONS = ["west", "north", "south", "east"]


def portfolio(n=400, seed=0, postcodes=12):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.uniform(18, 80, n),
            "region": pd.Categorical(rng.choice(REGIONS, n), REGIONS),
            "cars": rng.integers(1, 4, n),
            "fuel": rng.choice(["petrol", "diesel", "électrique"], n),
            "urban": rng.random(n) < 0.4,
            "postcode": pd.Categorical(1000 + rng.permutation(n) % postcodes),
        }
    )
    matrix = one_hot(X)
    score = (matrix - matrix.mean(0)) @ (rng.normal(size=matrix.shape[1]) / matrix.max(0)) / 2
    return X, score + 0.3 * rng.normal(size=n)


def one_hot(X):
    parts = [pd.get_dummies(X[[name]], dtype=float).astype(float) for name in X]
    return pd.concat(parts, axis=1).to_numpy()


def random_frame(rng, n):
    columns = {}
    for j in range(rng.integers(2, 7)):
        kind = rng.choice(["f8", "f4", "i8", "sparse", "few", "few", "many"])
        if kind in ("few", "many"):
            levels = rng.integers(1, 5) if kind == "few" else rng.integers(20, 260)
            codes = (levels * rng.random(n) ** 2).astype(int)
            columns[f"x{j}"] = pd.Categorical.from_codes(codes, range(levels))
        elif kind == "sparse":
            values = rng.normal(size=n) * (rng.random(n) < 0.2)
            columns[f"x{j}"] = pd.arrays.SparseArray(values, fill_value=0)
        else:
            columns[f"x{j}"] = (10 * rng.normal(size=n) + rng.choice([0, 2000])).astype(kind)
    return pd.DataFrame(columns)


def assert_same_fit(ours, theirs, digits=3):
    assert abs(ours.objective - theirs.objective) <= ours.gap + theirs.gap + 1e-13
    np.testing.assert_allclose(ours.coef, theirs.coef, atol=10.0**-digits * abs(theirs.coef).max())


@pytest.mark.parametrize("seed", range(60))
def test_a_frame_has_the_fit_of_its_one_hot_matrix(seed):
    rng = np.random.default_rng(seed)
    n = rng.choice([60, 700, 2500])
    X = random_frame(rng, n)
    matrix = one_hot(X)
    score = (matrix - matrix.mean(0)) @ (rng.normal(size=matrix.shape[1]) / (matrix.std(0) + 1))
    score = score / (score.std() + 1e-9) + rng.normal(size=n)
    loss = rng.choice(["square", "logistic", "poisson", "multiclass-logistic", "hinge", "quantile"])
    y = {
        "logistic": score > 0,
        "hinge": score > 0,
        "poisson": rng.poisson(np.exp(score / 3)),
        "multiclass-logistic": np.digitize(score, [-0.5, 0.5]),
        "square": np.c_[score, rng.normal(size=n)] if seed % 2 else score,
    }.get(loss, score)
    options = {
        "loss": loss,
        "tol": 1e-9,
        "lambd": 0.01,
        "standardize": seed % 5 == 0,
        "fit_intercept": seed % 7 != 0,
        "sample_weight": rng.integers(3, size=n) if seed % 3 == 0 else None,
    } | ({"penalty": "elastic-net", "lambd2": 0.01} if rng.random() < 0.5 else {})
    ours, theirs = fenchel.solve(X, y, **options), fenchel.solve(matrix, y, **options)
    assert_same_fit(ours, theirs)
    expected = matrix @ ours.coef + ours.intercept
    np.testing.assert_allclose(ours.decision_function(X), expected, rtol=1e-9, atol=1e-9)


def in_chunks(X):
    return pl.concat([X[:7], X[7:150], X[150:]], rechunk=False)


def as_polars(X, factor=pl.String):
    table = pl.from_pandas(X.astype({"postcode": str, "region": str}))
    return table.cast({"region": pl.Enum(REGIONS), "fuel": factor, "postcode": factor})


CONTAINERS = {
    "pandas": lambda X: X,
    "objects": lambda X: X.astype({"fuel": object, "age": object, "urban": object}),
    "nullable": lambda X: X.convert_dtypes(),
    "arrow-backed": lambda X: pa.table(X).to_pandas(types_mapper=pd.ArrowDtype),
    "spaced": lambda X: X.loc[X.index.repeat(2)].iloc[::2],
    "polars": as_polars,
    "polars-categorical": lambda X: in_chunks(as_polars(X, pl.Categorical)),
    "pyarrow": pa.table,
    "pyarrow-chunks": lambda X: pa.concat_tables([pa.table(X)[:99], pa.table(X)[99:]]),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_same_named_coefficients(container):
    X, y = portfolio()
    theirs = linear_model.Ridge().fit(one_hot(X), y)
    given = CONTAINERS[container](X)
    ours = fenchel.Ridge().fit(given, y)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-6)
    np.testing.assert_allclose(ours.predict(given), theirs.predict(one_hot(X)), atol=1e-5)
    assert list(ours.feature_names_in_) == list(X.columns)
    assert ours.n_features_in_ == 6
    assert " ".join(ours.coef_names_[:11]) == (
        "age region[west] region[north] region[south] region[east] cars fuel[diesel] fuel[petrol] "
        "fuel[électrique] urban postcode[1000]"
    )
    search = fenchel.cross_validate_path(given, y, n_lambdas=4, penalty="l2")
    expected = fenchel.cross_validate_path(one_hot(X), y, n_lambdas=4, penalty="l2")
    np.testing.assert_allclose(search.scores, expected.scores, rtol=1e-4)
    assert search.best.coef_names == tuple(ours.coef_names_)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("outputs", [(), (3,)])
def test_a_large_frame_of_numbers_is_read_column_by_column(container, outputs):
    rng = np.random.default_rng(0)
    n, kinds = 30_000, ["f8", "f4", "i8", "i1", "u2"] * 4
    columns = {f"x{j}": (20 * rng.random(n)).astype(kind) for j, kind in enumerate(kinds)}
    matrix = np.column_stack(list(columns.values()))
    y = matrix @ rng.normal(size=(20, *outputs)) + rng.normal(size=(n, *outputs))
    for name in ("Ridge", "Lasso"):
        ours = getattr(fenchel, name)().fit(container(columns), y)
        theirs = getattr(linear_model, name)(tol=1e-12).fit(matrix, y)
        np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-5)


def test_unpenalised_factors_have_the_treatment_coding_of_statsmodels():
    X, y = portfolio()
    counts = np.random.default_rng(0).poisson(np.exp(y / 2))
    X["region"] = X["region"].cat.set_categories(["abroad", *REGIONS])
    ours = fenchel.solve(X, counts, loss="poisson", penalty="none")
    table = X.assign(y=counts, region=X["region"].cat.remove_unused_categories(), urban=1 * X.urban)
    theirs = smf.poisson("y ~ " + " + ".join(X), table).fit(disp=0, tol=1e-12).params
    coef = pd.Series(ours.coef, ours.coef_names)
    held = ["region[abroad]", "region[west]", "fuel[diesel]", "postcode[1000]"]
    assert (coef[held] == 0).all()
    theirs.index = theirs.index.str.replace("[T.", "[")
    np.testing.assert_allclose(coef.drop(held), theirs[coef.drop(held).index], rtol=1e-6)
    assert [ours.coef_names[j] for j in ours.columns.references] == held[1:]
    proof = fenchel.certify(X, counts, ours.coef, ours.intercept, loss="poisson", penalty="none")
    assert proof.relative_gap < 1e-9


def test_without_an_intercept_the_first_factor_keeps_every_level():
    X, y = portfolio()
    fit = fenchel.solve(X[["region"]], y, penalty="none", fit_intercept=False)
    np.testing.assert_allclose(fit.coef, pd.Series(y).groupby(X.region, observed=True).mean())
    both = fenchel.solve(X[["region", "fuel"]], y, penalty="none", fit_intercept=False)
    assert (both.coef == 0).tolist() == [False] * 4 + [True, False, False]


def test_a_reference_level_needs_weight_and_can_be_chosen():
    X, y = portfolio()
    X = X[["region"]]
    means = pd.Series(y).groupby(X.region, observed=True).mean()
    fit = fenchel.solve(X, y, penalty="none", sample_weight=X.region != "west")
    assert fit.intercept == pytest.approx(means["north"])
    fit = fenchel.solve(X, y, penalty="none", penalty_factor={"region[south]": np.inf})
    np.testing.assert_allclose(fit.coef, means - means["south"], atol=1e-9)


def test_a_path_has_a_reference_in_its_unpenalised_factors():
    X, y = portfolio()
    fits = fenchel.path(X, y, penalty_factor={"region": 0, "cars": np.inf}, n_lambdas=5)
    assert not fits.coef[:, [1, 5]].any()
    assert fits.coef[0].nonzero()[0].tolist() == [2, 3, 4]
    factor = np.r_[1, 0, 0, 0, np.ones(16)]
    matrix = np.delete(one_hot(X), [1, 5], axis=1)
    expected = fenchel.path(matrix, y, penalty_factor=factor, n_lambdas=5)
    np.testing.assert_allclose(fits.predict(X), expected.predict(matrix), atol=1e-3)


@pytest.mark.parametrize("form", [np.array, np.asfortranarray, sp.csr_array, sp.csc_array])
def test_an_infinite_factor_holds_a_coefficient_of_any_matrix(form):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(50, 4)), rng.normal(size=50)
    options = {"penalty": "l1", "lambd": 0.01, "penalty_factor": [1, np.inf, 1, 1]}
    fit = fenchel.solve(form(X), y, **options)
    theirs = linear_model.Lasso(0.01, tol=1e-12).fit(X[:, [0, 2, 3]], y)
    np.testing.assert_allclose(fit.coef, np.insert(theirs.coef_, 1, 0), atol=1e-5)
    assert fenchel.certify(X, y, fit.coef + 1e-3, 0, **options).gap == np.inf


def test_levels_are_matched_by_value():
    X, y = portfolio()
    fit = pickle.loads(pickle.dumps(fenchel.solve(X, y)))
    expected = one_hot(X)[:5] @ fit.coef + fit.intercept
    rows = X[:5].astype({"region": str, "postcode": int, "fuel": "category", "cars": "category"})
    for given in (rows, pl.from_pandas(rows.astype({"cars": int})), pa.table(rows)):
        np.testing.assert_allclose(fit.predict(given), expected)
    with pytest.raises(TypeError, match=r"column 'postcode'.*same type"):
        fit.predict(rows.astype({"postcode": str}))


def test_a_new_level_counts_for_nothing_under_a_penalty_and_is_an_error_without():
    X, y = portfolio()
    X["region"] = X["region"].cat.add_categories("abroad")
    fit = fenchel.solve(X, y, penalty_factor={"region": 0})
    own = fit.coef[fit.coef_names.index(f"fuel[{X.fuel[0]}]")]
    assert fit.predict(X[:1].assign(fuel="steam")) == pytest.approx(fit.predict(X[:1]) - own)
    for level in ("abroad", "moon"):
        with pytest.raises(ValueError, match=f"column 'region' of X has the level '{level}'"):
            fit.predict(X[:1].assign(region=level))


def test_options_by_name_are_those_by_position():
    X, y = portfolio()
    upper = np.full(22, np.inf)
    upper[1:5] = 0.1
    factor = np.r_[0, np.ones(9), np.full(12, 3)]
    theirs = fenchel.solve(one_hot(X), y, penalty_factor=factor, bounds=(None, upper))
    named = pd.Series({"postcode": 3, "age": 0})
    assert_same_fit(
        fenchel.solve(X, y, penalty_factor=named, bounds=(None, {"region": 0.1})), theirs
    )
    options = {"penalty": "group-lasso", "lambd": 0.02}
    groups = np.repeat([0, 1, 0, 2, 3, 4], [1, 4, 1, 3, 1, 12])
    ours = fenchel.solve(X, y, groups={"age": "driver", "cars": "driver"}, **options)
    assert_same_fit(ours, fenchel.solve(one_hot(X), y, groups=groups, **options))
    with pytest.raises(ValueError, match="penalty_factor names 'agee'"):
        fenchel.solve(X, y, penalty_factor={"agee": 0})


def test_the_group_lasso_keeps_or_drops_whole_factors():
    X, y = portfolio()
    X["colour"] = np.random.default_rng(1).choice(list("abcde"), len(X))
    sizes = np.array([1, 4, 1, 3, 1, 12, 5])
    options = {"penalty": "group-lasso", "lambd": 0.01}
    ours = fenchel.solve(X, y, **options)
    groups, weights = np.repeat(range(7), sizes), np.repeat(np.sqrt(sizes), sizes)
    theirs = fenchel.solve(one_hot(X), y, groups=groups, penalty_factor=weights, **options)
    assert_same_fit(ours, theirs)
    assert ours.coef[1:5].all()
    assert not ours.coef[-5:].any()


BAD_COLUMNS = {
    "NaN": lambda n: np.r_[np.ones(n - 1), np.nan],
    "infinity": lambda n: np.r_[np.ones(n - 1), np.inf],
    "no level": lambda n: pd.Categorical(["a"] * (n - 1) + [None]),
    "no string": lambda n: ["a"] * (n - 1) + [None],
    "NA": lambda n: pd.array([1] * (n - 1) + [None], "Int64"),
    "dates": lambda n: pd.date_range("2020-01-01", periods=n),
}


@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize("others", [["age"], ["region", "age"]])
@pytest.mark.parametrize("fault", BAD_COLUMNS)
def test_an_error_names_its_column(container, others, fault):
    X, y = portfolio(50)
    bad = container(X[others].assign(odd=BAD_COLUMNS[fault](50)))
    for fit in (fenchel.solve, fenchel.cross_validate_path, fenchel.Lasso().fit):
        with pytest.raises((TypeError, ValueError), match="column 'odd'"):
            fit(bad, y)
    good = X[others].assign(odd=["a"] * 50 if fault.startswith("no") else y)
    for model in (fenchel.solve(good, y), fenchel.Ridge().fit(good, y)):
        with pytest.raises((TypeError, ValueError), match="column 'odd'"):
            model.predict(bad)


def test_a_warning_names_the_level_that_separates():
    X, y = portfolio()
    counts = np.random.default_rng(0).poisson(np.exp(y / 2)) * (X.fuel != "petrol")
    with pytest.warns(UserWarning, match=r"separated by 'fuel\[petrol\]'"):
        fit = fenchel.solve(X, counts, loss="poisson", penalty="none")
    assert [fit.coef_names[j] for j in fit.separated] == ["fuel[petrol]"]


@pytest.mark.parametrize("solver", ["cd", "fista", "miso", "svrg", "shotgun", "prox-newton"])
def test_named_solvers_take_a_frame(solver):
    X, y = portfolio()
    X["age"] /= 80
    options = {"penalty": "elastic-net", "lambd": 0.01, "lambd2": 0.01, "tol": 1e-10}
    ours = fenchel.solve(X, y, solver=solver, **options)
    assert_same_fit(ours, fenchel.solve(one_hot(X), y, **options))


@pytest.mark.parametrize(
    "name", ["LassoCV", "ElasticNetCV", "LogisticRegressionCV", "LinearSVC", "GLM", "Regression"]
)
def test_estimators_take_a_frame(name):
    X, y = portfolio(200)
    y = y > 0 if name.startswith(("Logistic", "LinearSVC")) else y
    ours, theirs = (getattr(fenchel, name)().fit(given, y) for given in (X, one_hot(X)))
    scores = "decision_function" if y.dtype == bool else "predict"
    np.testing.assert_allclose(
        getattr(ours, scores)(X), getattr(theirs, scores)(one_hot(X)), atol=1e-2
    )
    assert len(ours.coef_names_) == 22
    assert not hasattr(ours.fit(one_hot(X), y), "coef_names_")
