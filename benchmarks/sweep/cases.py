"""Random problems for the sweep: a seed draws the shape, data, loss, penalty and layout."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

import fenchel

SHAPES = {  # the ranges of rows and of columns
    "tiny": ((20, 200), (2, 20)),
    "tall": ((3000, 30_000), (10, 100)),
    "square": ((500, 2000), (100, 400)),
    "wide": ((50, 300), (500, 3000)),
    "large sparse": ((5000, 40_000), (1000, 20_000)),
}
REGRESSIONS = ("square", "square", "huber", "quantile", "absolute")
CLASSIFIERS = ("logistic", "logistic", "sqhinge", "safe-logistic", "hinge", "multiclass-logistic")
PENALTIES = (
    *("l2", "l2", "l2", "l1", "l1", "l1", "elastic-net", "none"),
    *("fused-lasso", "l1l2", "l1linf", "group-lasso", "l1-ball", "l2-ball"),
)
LAYOUTS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "csr": sp.csr_array,
    "csc": sp.csc_array,
}


@dataclass(frozen=True)
class Case:
    name: str
    X: Any
    y: Any
    keywords: dict[str, Any]

    def laid_out(self, layout: str) -> "Case":
        return replace(self, X=LAYOUTS[layout](self.X))


def correlated(rng, n, p, correlation):
    X = rng.standard_normal((p, n))
    for j in range(1, p):
        X[j] = correlation * X[j - 1] + np.sqrt(1 - correlation**2) * X[j]
    return X.T


def word_counts(rng, n, p, per_row):
    """Columns whose frequencies fall off as those of words do, around ten topics."""
    ranks = (p ** rng.random((n, per_row)) - 1).astype(np.int32)
    by_topic = (ranks + rng.integers(10, size=(n, 1), dtype=np.int32) * (p // 10)) % p
    columns = np.where(rng.random((n, per_row)) < 0.5, ranks, by_topic)
    offsets = np.arange(0, n * per_row + 1, per_row, dtype=np.int32)
    X = sp.csr_array((np.ones(n * per_row), columns.ravel(), offsets), shape=(n, p))
    X.sum_duplicates()
    return X


def targets(rng, loss, signal):
    if loss == "poisson":
        return rng.poisson(np.exp(0.5 * signal.clip(-4, 4))).squeeze()
    if loss in REGRESSIONS:
        return (signal + rng.standard_normal(signal.shape)).squeeze()
    if signal.shape[1] == 1:
        return 2 * signal[:, 0] + rng.logistic(size=len(signal)) > 0
    return (2 * signal + rng.gumbel(size=signal.shape)).argmax(axis=1)


def raw_text(rng, pick):
    """Counts with more words than documents, under a weak ridge."""
    n = pick(2000, 6000)
    return (
        word_counts(rng, n, n * pick(2, 10), pick(40, 150)),
        pick(1, 1, 5),
        ("logistic", "sqhinge", "hinge"),
    )


def embedded(rng, pick):
    """A network's features, with many classes."""
    n, p = pick(2000, 6000), pick(128, 384)
    X = correlated(rng, n, p, pick(0.6, 0.95)).astype(np.float32) + 0.3
    return np.ascontiguousarray(X), pick(20, 100), ("multiclass-logistic",)


def one_hot(rng, pick):
    """Factors of thousands of levels beside unscaled numbers, as an encoder leaves them."""
    n = pick(20_000, 60_000)
    factors = [
        sp.csr_array((np.ones(n), (np.arange(n), (levels ** rng.random(n) - 1).astype(np.int32))))
        for levels in pick((3000, 12), (3000, 50, 12), (2000, 1000, 12))
    ]
    numbers = np.c_[rng.normal(45, 12, n), rng.lognormal(10, 1, n)]
    return sp.hstack([*factors, numbers], format="csr"), 1, (*REGRESSIONS, *CLASSIFIERS, "poisson")


# Data as users hold them, with the weak ridges that they ask for.
KINDS = {"raw text": raw_text, "embeddings": embedded, "one-hot": one_hot}


def draw_kind(kind, index, rng, pick) -> Case:
    X, k, losses = KINDS[kind](rng, pick)
    loss, C = pick(*losses), pick(1, 1, 100, 10_000)
    sizes = sp.linalg.norm(X, np.inf, axis=0) if sp.issparse(X) else np.ones(X.shape[1])
    signal = X @ (rng.standard_normal((X.shape[1], k)) / np.maximum(sizes, 1)[:, None])
    y = targets(rng, loss, (signal - signal.mean(axis=0)) / signal.std())
    name = f"{index}: {X.shape[0]}x{X.shape[1]} {kind}; {loss} x{k}, C = {C}"
    return Case(name, X, y, {"loss": loss, "lambd": 1 / (C * X.shape[0])})


def draw(seed: int, index: int, shapes=tuple(SHAPES), more_rows: int = 1) -> Case:
    """`more_rows` multiplies the rows, and leaves every other choice as it is."""
    choices, rng = np.random.default_rng([seed, index]), np.random.default_rng([seed, index, 1])

    def pick(*options):
        return options[choices.integers(len(options))]

    shape = pick(*shapes)
    if shape in KINDS:
        return draw_kind(shape, index, rng, pick)
    n, p = (int(np.exp(choices.uniform(*np.log(span)))) for span in SHAPES[shape])
    n *= more_rows
    if shape == "large sparse":
        X, kind = word_counts(rng, n, p, pick(10, 40)), "words"
        layout, scaling = pick("csr", "csr", "csc"), pick("raw", "unit rows", "unit rows")
        if scaling == "unit rows":
            X = sp.diags_array(1 / sp.linalg.norm(X, axis=1)) @ X
    else:
        correlation, density = pick(0, 0.6, 0.95), pick(1, 1, 0.1)
        X, kind = correlated(rng, n, p, correlation), f"correlation {correlation}"
        if density < 1:
            X, kind = X * (rng.random((n, p)) < density), f"{kind}, a tenth filled"
        layout = pick("C", "F") if density == 1 else pick("C", "csr", "csc")
        scaling = pick("unit", "unit", "mixed scales", "large means" if density == 1 else "unit")

    loss, penalty = pick(*REGRESSIONS, *CLASSIFIERS, "poisson"), pick(*PENALTIES)
    if penalty == "none" and n < 10 * p * more_rows:
        penalty = "l2"
    is_multiple = loss == "multiclass-logistic" or penalty in ("l1l2", "l1linf")
    k = 3 if is_multiple else pick(1, 1, 1, 3)
    truth = choices.standard_normal((p, k)) * (
        choices.random((p, 1)) < max(min(0.1, 30 / p), 3 / p)
    )
    signal = X @ truth
    y = targets(rng, loss, signal / (signal.std() + 1e-300))
    if scaling == "mixed scales":
        X = X * 10 ** choices.uniform(-2, 2, p)
    if scaling == "large means":
        X = X + 100
    X = LAYOUTS[layout](X.astype(pick(np.float64, np.float64, np.float32)))

    keywords = {"loss": loss, "penalty": penalty, "fit_intercept": pick(True, True, False)}
    if pick(False, False, True):
        keywords["sample_weight"] = rng.exponential(size=n)
    if penalty == "group-lasso":
        keywords["groups"] = np.arange(p) // 4
    if penalty == "elastic-net":
        keywords["lambd2"] = pick(1, 100) * more_rows / n
    if penalty == "l2":
        keywords["lambd"] = pick(0.1, 1, 1, 100) * more_rows / n
    elif penalty.endswith("ball"):
        keywords["lambd"] = pick(1.0, 5.0)
    elif penalty != "none":
        keywords["lambd"] = pick(0.3, 0.03, 0.003) * strongest_lambd(X, y, keywords)
    name = (
        f"{index}: {n}x{p} {layout} {X.dtype}, {kind}, {scaling}; {loss} x{k}, {penalty} "
        f"{keywords.get('lambd', 0):.1e}"
        + ", no intercept" * (not keywords["fit_intercept"])
        + ", weights" * ("sample_weight" in keywords)
    )
    return Case(name, X, y, keywords)


def strongest_lambd(X, y, keywords) -> float:
    """About where an l1 penalty leaves no feature. Its exact value does not matter here."""
    smooth = {"hinge": "sqhinge", "quantile": "huber", "absolute": "huber"}
    loss = smooth.get(keywords["loss"], keywords["loss"])
    return float(fenchel.path(X, y, loss=loss, n_lambdas=1, n_threads=1).lambds[0])
