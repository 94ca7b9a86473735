"""Defaults against scikit-learn's defaults, on raw text, embeddings and large factors.

python -m benchmarks.models.hard_defaults [CASE ...]
"""

import functools
import sys
import warnings

import numpy as np
from sklearn import linear_model, svm
from sklearn.exceptions import ConvergenceWarning

import fenchel
from benchmarks.support import datasets as d
from benchmarks.support import tables
from benchmarks.support.timing import timed


def posts(features=lambda X: X, is_binary=False):
    """All the posts in two classes, or 8,000 of them in twenty."""
    X, y = d.stored("news20")
    rows = np.random.default_rng(0).permutation(len(y))[: None if is_binary else 8000]
    X = features(X[rows][:, np.flatnonzero(X[rows].getnnz(axis=0))])
    return X, y[rows] < 10 if is_binary else y[rows].astype(int)


def pixels():
    X, y = d.fashion(raw=True)
    return X[:10_000] / 255, y[:10_000]


def flights(target=lambda y: y, n=None):
    X, y = tables.flights()
    return tables.one_hot(X[:n]), target(y[:n])


LOGISTIC = "LogisticRegression"
CASES = {
    "counts-logistic": (LOGISTIC, {}, posts),
    "counts-svc": ("LinearSVC", {}, posts),
    "counts-svc-weak": ("LinearSVC", {"C": 100}, lambda: posts(is_binary=True)),
    "tfidf-logistic-weak": (LOGISTIC, {"C": 1e4}, lambda: posts(d.tfidf)),
    "tfidf-svc-weak": ("LinearSVC", {"C": 1e4}, lambda: posts(d.tfidf, True)),
    "tfidf-l1-weak": (
        LOGISTIC,
        {"C": 10, "l1_ratio": 1, "solver": "liblinear"},
        lambda: posts(d.tfidf, True),
    ),
    "pixels-logistic": (LOGISTIC, {}, pixels),
    "probe-20": (LOGISTIC, {"C": 100}, lambda: d.embeddings(5000, 768, 20)),
    "probe-20-cv": ("LogisticRegressionCV", {"cv": 3}, lambda: d.embeddings(5000, 768, 20)),
    "probe-100": (LOGISTIC, {}, lambda: d.embeddings(50_000, 768, 100)),
    "probe-1000": (LOGISTIC, {"C": 100}, lambda: d.embeddings(20_000, 512, 1000, 0.6, unit=True)),
    "flights-ridge": ("Ridge", {}, flights),
    "flights-hinge": ("LinearSVC", {"loss": "hinge"}, lambda: flights(lambda y: y > 15, 100_000)),
}


def seconds(home, name, parameters, data):
    """With a star if the fit did not converge."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        taken = timed(functools.partial(getattr(home, name)(**parameters).fit, *data))[0]
    return taken, "*" * any(one.category is ConvergenceWarning for one in caught)


def main(cases):
    print("| case | fenchel | scikit-learn | ratio |\n|---|---|---|---|")
    ratios = []
    for case in cases:
        name, parameters, build = CASES[case]
        try:
            data = build()
        except d.Missing as where:
            print(f"{case}: skipped. {where}")
            continue
        homes = fenchel, svm if name == "LinearSVC" else linear_model
        ours, theirs = (seconds(home, name, parameters, data) for home in homes)
        ratios.append(theirs[0] / ours[0])
        times = (f"{taken:.3g} s{star} |" for taken, star in (ours, theirs))
        print(f"| `{case}` |", *times, f"{ratios[-1]:.1f}x |", flush=True)
    print(f"geometric mean {np.exp(np.mean(np.log(ratios))):.1f}x")


if __name__ == "__main__":
    main(sys.argv[1:] or CASES)
