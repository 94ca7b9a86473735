"""Standard errors and likelihoods agree with statsmodels to five digits, on its real data."""

import numpy as np
import pytest
import scipy.sparse as sp
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from sklearn import linear_model

import fenchel

FAMILIES = sm.families
LOG = FAMILIES.links.Log()


def load(name, step=1):
    data = getattr(sm.datasets, name).load_pandas()
    return data.exog[::step].astype(float), np.asarray(data.endog, float)[::step]


def agree(ours, theirs):
    assert_allclose(ours, theirs, rtol=1e-5, atol=1e-300)


def summary_of(X, y, loss="square", cov="model", clusters=None, rows=None, **problem):
    fit = fenchel.solve(X, y, loss=loss, penalty="none", tol=1e-10, **problem, **rows or {})
    return fenchel.summarize(fit, X, y, cov=cov, clusters=clusters, **rows or {})


def agree_in_tests(table, theirs, factor=1):
    agree(table.coef, theirs.params)
    agree(table.covariance, factor * theirs.cov_params())
    if factor == 1:
        agree(table.statistic, theirs.tvalues)
        agree(np.log(table.p_value + 1e-300), np.log(theirs.pvalues + 1e-300))
        agree(np.c_[table.lower, table.upper], theirs.conf_int())


def sandwich(cov, y):
    """Our arguments and theirs."""
    groups = np.arange(len(y)) * 7 % 11
    return {
        "model": ({}, {}),
        "robust": ({"cov": cov}, {"cov_type": "HC1"}),
        "cluster": (
            {"cov": cov, "clusters": groups.astype(str)},
            {"cov_type": cov, "cov_kwds": {"groups": groups}},
        ),
    }[cov]


@pytest.mark.parametrize("cov", ["model", "robust", "cluster"])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("name", ["longley", "ccard"])
def test_least_squares(name, is_weighted, cov):
    X, y = load(name)
    weights = 1.0 + is_weighted * (np.arange(len(y)) % 3)
    ours, options = sandwich(cov, y)
    table = summary_of(X, y, rows={"sample_weight": weights}, **ours)
    theirs = sm.WLS(y, sm.add_constant(X), weights).fit("qr", use_t=True, **options)
    agree_in_tests(table, theirs)
    assert table.names == ("intercept", *X)
    agree(
        [table.deviance, table.null_deviance, table.dispersion, table.df_model, table.df_residual],
        [theirs.ssr, theirs.centered_tss, theirs.scale, theirs.df_model, theirs.df_resid],
    )
    agree([table.log_likelihood, table.aic, table.bic], [theirs.llf, theirs.aic, theirs.bic])


GLMS = {
    "logistic": ("spector", FAMILIES.Binomial(), {}),
    "poisson": ("randhie", FAMILIES.Poisson(), {}),
    "gamma": ("scotland", FAMILIES.Gamma(LOG), {}),
    "probit": ("spector", FAMILIES.Binomial(FAMILIES.links.Probit()), {}),
    "tweedie": ("randhie", FAMILIES.Tweedie(LOG, 1.3), {"power": 1.3}),
    "negative-binomial": ("randhie", FAMILIES.NegativeBinomial(alpha=0.5), {"theta": 2}),
}


@pytest.mark.parametrize("cov", ["model", "robust", "cluster"])
@pytest.mark.parametrize("loss", GLMS)
def test_generalised_linear_models(loss, cov):
    name, family, parameters = GLMS[loss]
    X, y = load(name, 20 if name == "randhie" else 1)
    weights, offset = 1.0 + np.arange(len(y)) % 3, np.arange(len(y)) % 5 / 10
    ours, options = sandwich(cov, y)
    rows = {"sample_weight": weights, "offset": offset}
    table = summary_of(X, y, loss, rows=rows, **ours, **parameters)
    model = sm.GLM(y, sm.add_constant(X), family, offset=offset, var_weights=weights)
    with pytest.warns(match="var_weights") if cov == "cluster" else np.errstate():
        theirs = model.fit(tol=1e-13, tol_criterion="params", **options)
    # In a GLM, statsmodels leaves the factor n / (n - p) out of HC1.
    agree_in_tests(table, theirs, len(y) / theirs.df_resid if cov == "robust" else 1)
    agree(
        [table.deviance, table.null_deviance, table.dispersion, table.df_residual],
        [theirs.deviance, theirs.null_deviance, theirs.scale, theirs.df_resid],
    )
    agree([table.log_likelihood, table.aic, table.bic], [theirs.llf, theirs.aic, theirs.bic_llf])


def test_successes_out_of_trials():
    X, counts = load("star98")
    trials = counts.sum(axis=1)
    table = summary_of(X, counts[:, 0] / trials, "binomial", rows={"sample_weight": trials})
    theirs = sm.GLM(counts, sm.add_constant(X), FAMILIES.Binomial()).fit(tol=1e-13)
    agree_in_tests(table, theirs)
    agree([table.deviance, table.aic], [theirs.deviance, theirs.aic])


def test_the_tweedie_density_of_many_claims():
    X, y = load("scotland")
    table = summary_of(X, y, "tweedie", power=1.9)
    theirs = sm.GLM(y, sm.add_constant(X), FAMILIES.Tweedie(LOG, 1.9)).fit(tol=1e-13)
    agree(table.log_likelihood, theirs.llf)


@pytest.mark.parametrize("cov", ["model", "cluster"])
def test_factors_of_a_frame(cov):
    data = sm.datasets.grunfeld.load_pandas().data.astype({"year": int})
    X = data[["firm", "value", "year", "capital"]].astype({"year": "category"})
    ours, options = sandwich(cov, X)
    theirs = smf.ols("invest ~ value + capital + firm + C(year)", data).fit(use_t=True, **options)
    names = theirs.params.index.str.replace(r"T\.|C\(|\)", "", regex=True)
    names = names.str.replace("Intercept", "intercept")
    for model in (
        fenchel.solve(X, data.invest, penalty="none"),
        fenchel.Ridge(0).fit(X, data.invest),
    ):
        table = fenchel.summarize(model, X, data.invest, **ours)
        frame = table.to_frame()
        agree(frame.loc[names, ["coef", "std_error"]], np.c_[theirs.params, theirs.bse])
        references = frame.drop(names)
        assert list(references.index) == ["firm[American Steel]", "year[1935]"]
        assert references.p_value.isna().all()
        assert not references[["coef", "error_bound"]].any(axis=None)
        assert (table.aliased, table.df_model) == ((), theirs.df_model)
        some = fenchel.summarize(model, X, data.invest, only=["capital", "firm"], **ours)
        assert some.names == ("capital", *table.names[1:12])
        agree(some.std_error, frame.std_error[list(some.names)])


@pytest.mark.parametrize("cov", ["model", "robust"])
def test_many_classes_are_compared_with_the_first(cov):
    X, y = load("anes96")
    table = summary_of(X, y.astype(int), "multiclass-logistic", cov)
    theirs = sm.MNLogit(y, sm.add_constant(X)).fit(disp=False, **sandwich(cov, y)[1])
    factor = np.sqrt(len(y) / theirs.df_resid) if cov == "robust" else 1
    assert table.names[6:8] == ("1: intercept", "1: logpopul")
    assert not table.coef[:6].any()
    assert np.isnan(table.std_error[:6]).all()
    assert not table.aliased
    agree(table.coef[6:], theirs.params.T.stack())
    agree(table.std_error[6:], factor * theirs.bse.T.stack())
    agree([table.df_model, table.aic], [theirs.df_model, theirs.aic])
    assert table.error_bound.max() < 1e-4


def test_each_of_several_targets_has_its_own_errors():
    X, y = load("ccard")
    Y = np.c_[y, np.log(y)]
    for cov in ("model", "robust"):
        parts = [summary_of(X, column, cov=cov).std_error for column in Y.T]
        agree(summary_of(X, Y, cov=cov).std_error, np.concatenate(parts))


def test_huber_gets_the_sandwich_of_its_own_derivatives():
    X, y = load("stackloss")
    table = summary_of(X, y, "huber", delta=3)
    A, norm = sm.add_constant(X).to_numpy(), sm.robust.norms.HuberT(3)
    residuals = y - A @ table.coef
    influence = np.linalg.solve(A.T * norm.psi_deriv(residuals) @ A, A.T * norm.psi(residuals))
    agree(table.covariance, influence @ influence.T * 21 / 17)
    assert table.cov == "robust"
    assert np.isnan(table.aic)


@pytest.mark.parametrize(
    ("quantile", "errors"),
    # From summary(rq(foodexp ~ income, tau, engel), se = "ker"), in R's quantreg.
    [(0.25, [24.16391949, 0.02954882232]), (0.5, [30.21531585, 0.03731703545])],
)
def test_quantile_regression(quantile, errors):
    data = sm.datasets.engel.load_pandas().data
    fit = fenchel.QuantileRegressor(quantile=quantile, alpha=0).fit(data[["income"]], data.foodexp)
    agree(fenchel.summarize(fit, data[["income"]], data.foodexp).std_error, errors)


@pytest.mark.parametrize(
    "form", [np.asfortranarray, np.ascontiguousarray, sp.csr_array, sp.csc_array]
)
def test_every_layout_without_an_intercept(form):
    X, y = load("randhie", 20)
    ours, options = sandwich("cluster", y)
    table = summary_of(form(X.to_numpy()), y, "poisson", fit_intercept=False, **ours)
    agree_in_tests(table, sm.GLM(y, X, FAMILIES.Poisson()).fit(tol=1e-13, **options))


@pytest.mark.parametrize(
    "model",
    [
        linear_model.LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12),
        fenchel.LogisticRegression(C=np.inf),
        fenchel.BinaryClassifier(penalty="none"),
        fenchel.GLM("binomial", lambda_=0),
    ],
)
def test_estimators(model):
    X, y = load("spector")
    table = fenchel.summarize(model.fit(X, y), X, y)
    agree(table.std_error, sm.Logit(y, sm.add_constant(X)).fit(disp=False).bse)
    assert table.names == ("intercept", *X)


def test_a_ridge_is_in_the_hessian():
    X, y = load("spector")
    model = linear_model.LogisticRegression(C=0.5, solver="newton-cholesky").fit(X, y)
    table = fenchel.summarize(model, X, y)
    hessian = np.diag([0, 2, 2, 2]) - sm.Logit(y, sm.add_constant(X)).hessian(table.coef)
    agree(table.covariance, np.linalg.inv(hessian))
    assert "penalised Hessian" in repr(table)
