"""The families of a generalised linear model, against statsmodels and scikit-learn."""

import itertools
import pickle

import numpy as np
import pytest
import statsmodels.api as sm
from cases import PENALTIES, draw
from numpy.testing import assert_allclose
from reference import Problem
from scipy import special
from sklearn.metrics import log_loss, mean_tweedie_deviance
from sklearn.svm import LinearSVR

import fenchel

rng = np.random.default_rng(0)
N = 400
X = rng.normal(size=(N, 5)) * [1, 10, 1000, 0.01, 1] + [0, 0, 5000, 0, 0]
WEIGHTS = rng.integers(1, 6, N)
OFFSET = np.log(rng.uniform(0.5, 2, N))
SCORES = 0.5 * X[:, 0] - 0.03 * X[:, 1] + OFFSET
CLAIMS = 900 * rng.gamma(rng.poisson(0.4 * np.exp(SCORES)))
COUNTS = rng.poisson(rng.gamma(1.5, np.exp(SCORES)))
SHARES = rng.binomial(WEIGHTS, special.expit(SCORES)) / WEIGHTS
LABELS = (SCORES + rng.normal(size=N) > 0).astype(int)

FAMILIES = [
    *(
        ({"loss": "tweedie", "power": power}, CLAIMS, sm.families.Tweedie(var_power=power))
        for power in (1.01, 1.5, 1.9)
    ),
    *(
        (
            {"loss": "negative-binomial", "theta": theta},
            COUNTS,
            sm.families.NegativeBinomial(alpha=1 / theta),
        )
        for theta in (0.05, 1.5, 1e5)
    ),
    ({"loss": "binomial"}, SHARES, sm.families.Binomial()),
    ({"loss": "probit"}, LABELS, sm.families.Binomial(sm.families.links.Probit())),
]
each_family = pytest.mark.parametrize(
    ("keywords", "y", "family"), FAMILIES, ids=[str(list(case[0].values())) for case in FAMILIES]
)


@each_family
def test_against_statsmodels(keywords, y, family):
    twin = sm.GLM(y, sm.add_constant(X), family, OFFSET, var_weights=WEIGHTS)
    twin = twin.fit(tol=1e-11, tol_criterion="params")
    fit = fenchel.solve(X, y, penalty="none", sample_weight=WEIGHTS, offset=OFFSET, **keywords)
    assert fit.converged
    assert_allclose(fit.coef * X.std(0), twin.params[1:] * X.std(0), atol=1e-7)
    if keywords["loss"] in ("binomial", "probit"):
        assert_allclose(fit.predict_proba(X, offset=OFFSET), np.c_[1 - twin.mu, twin.mu], atol=1e-6)
    if keywords["loss"] != "probit":
        assert_allclose(fit.predict(X, offset=OFFSET), twin.mu, rtol=1e-6)


@each_family
def test_cross_validation_scores_the_deviance(keywords, y, family):
    train, test = np.arange(300), np.arange(300, N)
    keywords = keywords | {"penalty": "l1", "standardize": True, "tol": 1e-10}
    search = fenchel.cross_validate_path(
        X, y, n_lambdas=3, cv=[(train, test)], sample_weight=WEIGHTS, offset=OFFSET, **keywords
    )
    keywords |= {"sample_weight": WEIGHTS[train], "offset": OFFSET[train]}
    fit = fenchel.solve(X[train], y[train], lambd=search.lambds[1], **keywords)
    means = family.link.inverse(fit.decision_function(X[test], offset=OFFSET[test]))
    expected = family.deviance(y[test], means, WEIGHTS[test]) / WEIGHTS[test].sum()
    if keywords["loss"] == "probit":
        expected = log_loss(y[test], means, sample_weight=WEIGHTS[test])
    assert -search.scores[1, 0] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(("penalty", "classes"), list(itertools.product(PENALTIES, (2, 3))))
def test_probit_under_every_penalty(penalty, classes):
    """cvxpy cannot state it. But at its minimiser it has the slopes of a least-squares problem,
    whose minimiser is then the same."""
    X, y = draw("logistic" if classes == 2 else "multiclass", np.random.default_rng(1))
    keywords = {"loss": "probit"} | PENALTIES[penalty]
    q = Problem(X, y, keywords)
    best = fenchel.solve(X, y, tol=1e-11, **keywords)
    Z = best.decision_function(X).reshape(q.Y.shape)
    working = Z + q.Y * np.exp(-(Z**2) / 2) / np.sqrt(2 * np.pi) / special.ndtr(q.Y * Z)
    coef, intercept = Problem(X, working, PENALTIES[penalty]).solution
    assert_allclose(best.coef.reshape(coef.shape), coef, atol=2e-5)
    q.optimum = min(q.objective(coef, intercept), q.objective(best.coef, best.intercept))
    q.assert_solved(fenchel.solve(X, y, **keywords))
    for distance in (1e-3, 0.1, 30):
        moved = q.feasible(coef + distance * np.random.default_rng(0).normal(size=coef.shape))
        proof = fenchel.certify(X, y, moved, intercept, **keywords)
        q.assert_true(proof, moved, intercept)
        assert proof.gap <= 1.05 * (proof.objective - q.optimum) + 1e-7 * q.optimum


@pytest.mark.parametrize("loss", ["epsilon-insensitive", "squared-epsilon-insensitive"])
@pytest.mark.parametrize("epsilon", [0, 0.8])
def test_support_vector_regression_on_many_rows(loss, epsilon):
    X, y = draw("square", np.random.default_rng(2), n=4000)
    y[::200] += 1e3 * loss.startswith("epsilon")  # outliers that the fit pulls in
    twin = LinearSVR(epsilon=epsilon, C=0.01, loss=loss.replace("-", "_"), fit_intercept=False)
    twin.set_params(tol=1e-9, max_iter=10**6, random_state=0).fit(X, y)
    lambd = 1 / (twin.C * len(y)) / (2 if loss.startswith("squared") else 1)
    for solver in ("auto", "interior-point", "multipliers" if loss[0] == "e" else "newton"):
        fit = fenchel.solve(
            X, y, loss=loss, epsilon=epsilon, lambd=lambd, fit_intercept=False, solver=solver
        )
        assert fit.converged
        assert_allclose(fit.coef, twin.coef_, atol=1e-3)


@pytest.mark.parametrize("unit", [1e-60, 1e60])
def test_the_unit_of_y_moves_only_tweedies_intercept(unit):
    plain, scaled = (
        fenchel.solve(X, y, loss="tweedie", power=1.7, penalty="none")
        for y in (CLAIMS, unit * CLAIMS)
    )
    assert_allclose(scaled.coef, plain.coef, rtol=1e-6)
    assert scaled.intercept - plain.intercept == pytest.approx(np.log(unit))


@each_family
def test_a_level_without_events_is_named_and_changes_nothing_else(keywords, y, family):
    level = (y == 0) & (np.arange(N) < 60)
    with pytest.warns(UserWarning, match=r"separated by X\[:, 5\]"):
        fit = fenchel.solve(np.c_[X, level], y, penalty="none", **keywords)
    rest = fenchel.solve(X[~level], y[~level], penalty="none", **keywords)
    assert fit.converged
    assert_allclose(fit.coef[:5] * X.std(0), rest.coef * X.std(0), atol=1e-6)


@pytest.mark.parametrize(
    ("loss", "value"),
    [("tweedie", -1), ("negative-binomial", -1), ("poisson", -1), ("binomial", 2)],
)
def test_a_target_outside_the_domain_is_refused_with_its_row(loss, value):
    y = np.c_[SHARES, np.where(np.arange(N) == 7, value, SHARES)]
    with pytest.raises(ValueError, match=f"y must.*row 7 has {value}"):
        fenchel.solve(X, y, loss=loss)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"loss": "tweedie", "power": 2}, "power must lie strictly between 1 and 2"),
        ({"loss": "negative-binomial", "theta": 0}, "theta must be positive"),
        ({"loss": "epsilon-insensitive", "epsilon": -1}, "epsilon must be finite and not negative"),
        ({"loss": "poisson", "power": 1.2}, "power is set, but loss 'poisson' does not use it"),
        ({"loss": "binomial"}, "y is 1 in every row"),
    ],
)
def test_what_has_no_fit_is_refused(keywords, words):
    with pytest.raises(ValueError, match=words):
        fenchel.solve(X, np.ones(N), **keywords)


def test_probabilities_of_a_result():
    classes = LABELS + (X[:, 4] > 0)
    for loss in ("logistic", "multiclass-logistic", "probit"):
        fits = fenchel.path(X, classes, loss=loss, n_lambdas=3, standardize=True)
        chances = fits[2].predict_proba(X)
        assert_allclose(chances.sum(axis=1), 1)
        assert (fits.classes[chances.argmax(axis=1)] == fits[2].predict(X)).all()
        assert_allclose(fits.predict_proba(X)[2], chances)
    both = fenchel.solve(X, np.c_[SHARES, LABELS], loss="binomial")
    assert_allclose(both.predict_proba(X), both.predict(X))
    with pytest.raises(ValueError, match="'hinge' gives no probabilities"):
        fenchel.solve(X[:, :1], LABELS, loss="hinge").predict_proba(X[:, :1])


def test_a_model_that_had_an_offset_needs_one_to_predict():
    fit = fenchel.solve(X, COUNTS, loss="poisson", offset=OFFSET)
    fits = fenchel.path(X, COUNTS, loss="poisson", offset=OFFSET, n_lambdas=2)
    estimators = (fenchel.GLM("tweedie"), fenchel.PoissonRegressor(), fenchel.Regression("poisson"))
    for model in (fit, fits, fits[1], *(one.fit(X, COUNTS, offset=OFFSET) for one in estimators)):
        with pytest.raises(ValueError, match="fitted with an offset"):
            pickle.loads(pickle.dumps(model)).predict(X)
        assert_allclose(
            model.predict(X, offset=0) * np.exp(OFFSET), model.predict(X, offset=OFFSET)
        )
    assert estimators[0].fit(X, COUNTS).predict(X).shape == (N,)


def test_the_glm_passes_on_its_family_and_its_factors():
    factors = [0, 1, 1, 0, 1e9]
    model = fenchel.GLM("tweedie", 1.0, power=1.2, theta=3, penalty_factor=factors).fit(X, CLAIMS)
    fit = fenchel.solve(X, CLAIMS, loss="tweedie", power=1.2, lambd=1, penalty_factor=factors)
    assert_allclose(model.coef_, fit.coef)
    floor = np.mean(CLAIMS**0.8) / (0.2 * 0.8)
    loss = model.objective_ - factors @ model.coef_**2 / 2
    assert 2 * (loss - floor) == pytest.approx(
        mean_tweedie_deviance(CLAIMS, model.predict(X), power=1.2)
    )
