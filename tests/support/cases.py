"""Small seeded problems that cover every loss and penalty."""

import functools
import itertools
import zlib

import numpy as np
from reference import Problem

# The name of a kind of target: its loss, and the number of classes or columns of y.
TARGETS = {
    "square": ("square", 1),
    "logistic": ("logistic", 2),
    "sqhinge": ("sqhinge", 2),
    "safe-logistic": ("safe-logistic", 2),
    "hinge": ("hinge", 2),
    "absolute": ("absolute", 1),
    "quantile": ("quantile", 1),
    "huber": ("huber", 1),
    "poisson": ("poisson", 1),
    "gamma": ("gamma", 1),
    "tweedie": ("tweedie", 1),
    "negative-binomial": ("negative-binomial", 1),
    "binomial": ("binomial", 1),
    "insensitive": ("epsilon-insensitive", 1),
    "squared-insensitive": ("squared-epsilon-insensitive", 1),
    "one-vs-all-hinge": ("hinge", 3),
    "multiclass": ("multiclass-logistic", 3),
    "multivariate": ("square", 3),
    "one-vs-all-logistic": ("logistic", 3),
    "one-vs-all-sqhinge": ("sqhinge", 3),
    "one-vs-all-safe-logistic": ("safe-logistic", 3),
}
PARAMETERS = {
    "quantile": {"quantile": 0.8},
    "huber": {"delta": 0.7},
    "tweedie": {"power": 1.3},
    "negative-binomial": {"theta": 2.5},
    "epsilon-insensitive": {"epsilon": 0.6},
    "squared-epsilon-insensitive": {"epsilon": 0.6},
}
CYANURE = [
    "ista",
    "fista",
    "qning-ista",
    "miso",
    "catalyst-miso",
    "qning-miso",
    "svrg",
    "catalyst-svrg",
    "qning-svrg",
    "acc-svrg",
]
OTHERS = [
    "quasi-newton",
    "newton",
    "softmax-newton",
    "prox-newton",
    "cd",
    "multipliers",
    "interior-point",
    "dual-cd",
    "dual-newton",
    "shotgun",
    "common-directions",
    "slbfgs",
]
P = 8
GROUPS = [0, 0, 7, 1, 1, 1, 7, 3]

PENALTIES = {
    "none": {"penalty": "none"},
    "l2": {"penalty": "l2", "lambd": 0.02},
    "l1": {"penalty": "l1", "lambd": 0.03},
    "elastic-net": {"penalty": "elastic-net", "lambd": 0.03, "lambd2": 0.05},
    "fused-lasso": {"penalty": "fused-lasso", "lambd": 0.03},
    "fused-lasso-extra": {"penalty": "fused-lasso", "lambd": 0.03, "lambd2": 0.01, "lambd3": 0.02},
    "l1-ball": {"penalty": "l1-ball", "lambd": 0.8},
    "l2-ball": {"penalty": "l2-ball", "lambd": 0.5},
    "l1l2": {"penalty": "l1l2", "lambd": 0.05},
    "l1linf": {"penalty": "l1linf", "lambd": 0.07},
    "group-lasso": {"penalty": "group-lasso", "lambd": 0.05, "groups": GROUPS},
}

FACTOR = np.array([0, 0, 1, 2, 0, 0.5, 1, 3])
BOX = ([-0.2, 0.1, -np.inf, 0, -1, -np.inf, 0, 0.3], [0.2, np.inf, -0.1, np.inf, 1, np.inf, 0, 0.5])
POSITIVE = {"bounds": (0, np.inf)}
EXTRA = {"lambd2": 0.01, "lambd3": 0.02}


def _variants():
    per_feature = ("l2", "l1", "elastic-net", "l1l2", "l1linf", "group-lasso")
    for name, base in PENALTIES.items():
        yield f"{name}-positive", base | POSITIVE
        if name in per_feature:
            yield f"{name}-factor", base | {"penalty_factor": FACTOR}
            yield f"{name}-standardized", base | {"standardize": True}
        if name in ("none", "l2", "l1", "elastic-net"):
            yield f"{name}-box", base | {"bounds": BOX}
        if name in ("l1l2", "l1linf", "group-lasso"):
            yield f"{name}-sparse", base | {"lambd2": 0.01}
            yield (
                f"{name}-all",
                base | EXTRA | POSITIVE | {"penalty_factor": FACTOR, "standardize": True},
            )
    yield "l1-factor-positive", PENALTIES["l1"] | POSITIVE | {"penalty_factor": FACTOR}
    yield "fused-lasso-sparse", PENALTIES["fused-lasso"] | {"lambd2": 0.02}
    yield "faint-ridge", PENALTIES["elastic-net"] | {"lambd2": 1e-12}


VARIANTS = dict(_variants())


def draw(target, rng, n=90, p=P, density=0.7):
    """X has zeros, column means and mild correlation; the classes overlap."""
    loss, k = TARGETS[target]
    X = (rng.normal(size=(n, p)) + 0.5 * rng.normal(size=(n, 1)) + 0.3) * rng.uniform(0.5, 2, p)
    X *= rng.random((n, p)) < density
    scores = X @ (rng.normal(size=(p, k)) * (rng.random((p, 1)) < 0.6)) / np.sqrt(p)
    if loss == "gamma":
        return X, rng.gamma(2, np.exp(0.5 * scores + 0.5) / 2).squeeze()
    if loss == "tweedie":
        return X, rng.gamma(rng.poisson(np.exp(0.5 * scores))).squeeze()
    if loss == "binomial":
        return X, rng.binomial(4, 1 / (1 + np.exp(-scores))).squeeze() / 4
    if loss in ("poisson", "negative-binomial"):
        return X, rng.poisson(np.exp(0.5 * scores + 0.5)).squeeze().astype(float)
    if loss in ("square", "absolute", "quantile", "huber") or loss.endswith("insensitive"):
        return X, (scores + 1 + rng.normal(size=(n, k))).squeeze()
    return X, (0.6 * scores + rng.gumbel(size=(n, k))).argmax(axis=1)


@functools.cache
def problem(target, penalty, intercept=True):
    """Variants of a penalty also get weights, some of them zero, and an offset."""
    rng = np.random.default_rng(zlib.crc32(f"{target} {penalty} {intercept}".encode()))
    X, y = draw(target, rng)
    keywords = {"loss": TARGETS[target][0], "fit_intercept": intercept} | (PENALTIES | VARIANTS)[
        penalty
    ]
    keywords |= PARAMETERS.get(keywords["loss"], {})
    if penalty in VARIANTS:
        keywords["sample_weight"] = rng.exponential(size=len(y)) * (rng.random(len(y)) > 0.1)
        keywords["offset"] = 0.3 * rng.normal(size=len(y))
    return Problem(X, y, keywords)


def combinations(penalties):
    return list(itertools.product(TARGETS, penalties, (True, False)))
