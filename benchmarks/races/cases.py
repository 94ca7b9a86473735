"""The races, by name: how to build each, and the peer and tolerance that find its optimum."""

import numpy as np

from benchmarks.races.problem import Problem, lambda_max
from benchmarks.support import datasets as d
from benchmarks.support import tables


def ridge_like(data, loss, times_one_over_n, intercept=False):
    X, y = data
    return Problem(X, y, loss, "l2", times_one_over_n / len(y), intercept)


def lasso_like(data, loss, share_of_max, intercept=False):
    X, y = data
    return Problem(X, y, loss, "l1", share_of_max * lambda_max(X, y, loss, intercept), intercept)


def real(name, features=lambda X: X, target=lambda y: y.astype(float)):
    X, y = d.stored(name)
    return features(X), target(y)


def news20_binary():
    return real("news20", d.tfidf, lambda y: d.signs(y < 10))


def breast_cancer():
    from sklearn.datasets import load_breast_cancer

    X, y = load_breast_cancer(return_X_y=True)
    return X, d.signs(y == 1)


def columns_first(data):
    return data[0].tocsc(), data[1]


def late(data):
    return data[0], d.signs(data[1] > 15)


PATH = np.geomspace(1, 0.01, 100)
COX_PATH = 0.15 * np.geomspace(1, 0.2, 50)

CASES = {
    "cancer-unscaled": (
        lambda: ridge_like(breast_cancer(), "logistic", 1, True),
        "sklearn-newton-cholesky",
        1e-12,
    ),
    "a9a-logistic": (
        lambda: ridge_like(real("a9a"), "logistic", 1, True),
        "sklearn-newton-cholesky",
        1e-12,
    ),
    "a9a-hinge": (lambda: ridge_like(real("a9a"), "hinge", 10), "clarabel", 1e-11),
    "california-median": (
        lambda: Problem(*real("california"), "absolute", "l1", 1e-3, True),
        "clarabel",
        1e-11,
    ),
    "claims-poisson": (
        lambda: ridge_like(real("bemtpl97"), "poisson", 1, True),
        "sklearn-poisson-cholesky",
        1e-12,
    ),
    "tall-logistic": (
        lambda: ridge_like(d.tall(), "logistic", 0.01),
        "sklearn-newton-cholesky",
        1e-12,
    ),
    "correlated-logistic": (
        lambda: ridge_like(d.correlated(), "logistic", 0.01),
        "sklearn-newton-cg",
        1e-9,
    ),
    "correlated-ridge": (
        lambda: ridge_like(d.correlated(50_000, 1_000, dtype=float), "square", 0.01, True),
        "sklearn-ridge-cholesky",
        1e-9,
    ),
    "fashion-one-vs-all": (
        lambda: ridge_like(d.fashion(), "logistic", 0.01),
        "sklearn-newton-cholesky",
        1e-9,
    ),
    "fashion-multinomial": (
        lambda: ridge_like(d.fashion(), "multiclass-logistic", 0.01),
        "sklearn-newton-cg",
        1e-9,
    ),
    "fashion-group": (
        lambda: Problem(*d.fashion(), "multiclass-logistic", "l1l2", 5e-4),
        "cyanure-auto",
        1e-4,
    ),
    "documents-logistic": (
        lambda: ridge_like(d.documents(), "logistic", 1),
        "liblinear-primal",
        1e-8,
    ),
    "documents-l1": (
        lambda: Problem(*d.documents(), "sqhinge", "l1", 5e-6),
        "liblinear-primal",
        1e-7,
    ),
    "clicks-logistic": (lambda: ridge_like(d.clicks(), "logistic", 1), "liblinear-primal", 1e-7),
    "news20-sqhinge": (
        lambda: ridge_like(news20_binary(), "sqhinge", 0.5),
        "liblinear-primal",
        1e-9,
    ),
    "news20-multinomial": (
        lambda: ridge_like(
            real("news20", d.tfidf, lambda y: y.astype(int)), "multiclass-logistic", 0.1, True
        ),
        "sklearn-newton-cg",
        1e-9,
    ),
    "news20-l1-logistic": (
        lambda: lasso_like(news20_binary(), "logistic", 0.01),
        "liblinear-primal",
        1e-9,
    ),
    "news20-lasso": (
        lambda: lasso_like(columns_first(news20_binary()), "square", 0.01, True),
        "sklearn-lasso",
        1e-10,
    ),
    "genes-lasso": (lambda: lasso_like(d.genes(), "square", 0.05, True), "celer", 1e-10),
    "genes-path": (lambda: lasso_like(d.genes(), "square", PATH), "adelie", 1e-7),
    "leukemia-logistic-path": (
        lambda: lasso_like(real("leukemia", d.standardised), "logistic", PATH),
        "adelie",
        1e-7,
    ),
    "measurements-lasso": (
        lambda: lasso_like(d.measurements(20_000, 800), "square", 0.002, True),
        "sklearn-lasso",
        1e-12,
    ),
    "measurements-median": (
        lambda: ridge_like(d.measurements(50_000, 100), "absolute", 100),
        "rehline",
        1e-9,
    ),
    "news20-hinge": (lambda: ridge_like(news20_binary(), "hinge", 0.1), "liblinear-dual", 1e-9),
    "flights-logistic": (
        lambda: ridge_like(late(tables.flights()), "logistic", 1, True),
        "liblinear-primal",
        1e-12,
    ),
    "flights-lasso": (
        lambda: Problem(*tables.flights(), "square", "l1", 3e-3, True),
        "sklearn-lasso",
        1e-11,
    ),
    "ratings-ridge": (
        lambda: ridge_like(tables.ratings(), "square", 3, True),
        "sklearn-ridge-cg",
        1e-12,
    ),
    "wages-gamma": (
        lambda: ridge_like(tables.wages(), "gamma", 1, True),
        "sklearn-tweedie-cholesky",
        1e-12,
    ),
    "policies-tweedie": (
        lambda: ridge_like(tables.policies(), "tweedie", 100, True),
        "sklearn-tweedie-cholesky",
        1e-12,
    ),
    "policies-tweedie-l1": (
        lambda: Problem(*tables.policies(), "tweedie", "l1", 1e-4, True),
        "glum",
        1e-5,
    ),
    "genes-cox-path": (
        lambda: Problem(*d.survival(d.genes(500, 10_000)), "cox", "l1", COX_PATH),
        "adelie",
        1e-7,
    ),
    "cohort-cox": (
        lambda: Problem(*d.survival(d.measurements(100_000, 100)), "cox", "l1", 1e-3),
        "adelie",
        1e-7,
    ),
}
