"""The races, by name: how to build each, and the peer and tolerance that find its optimum."""

import numpy as np

from benchmarks.races.problem import Problem, lambda_max
from benchmarks.support import datasets as d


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


PATH = np.geomspace(1, 0.01, 100)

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
}
