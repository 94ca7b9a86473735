"""Times the estimators against scikit-learn's, and prints Markdown tables.

python -m benchmarks.models.estimators defaults [WORD ...]   fit, each at its defaults
python -m benchmarks.models.estimators predict [WORD ...]    predict, after such a fit
python -m benchmarks.models.estimators cv [WORD ...]         the CV estimators, at equal accuracy

Only the rows whose names contain every WORD run. A summary by estimator follows them.
"""

import argparse
import functools
import statistics
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn import datasets, linear_model, svm
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

import fenchel

ACCURACY = 1e-6


def targets(X: Any, rng: np.random.Generator) -> dict[str, Any]:
    """Targets of each kind, from a model on a tenth of the features."""
    n, p = X.shape
    signal = X @ (rng.normal(size=(p, 3)) * (rng.random((p, 1)) < 0.1))
    signal = scale(signal)
    real = (30 * signal + 15 * rng.normal(size=(n, 3))).astype(X.dtype)
    return {
        "classes": (2 * signal[:, 0] + rng.logistic(size=n) > 0).astype(int),
        "real": real[:, 0].copy(),
        "tasks": real,
        "counts": rng.poisson(np.exp(0.5 * signal[:, 0].clip(-4, 4))).astype(X.dtype),
        "sizes": rng.gamma(2, np.exp(0.5 * signal[:, 0].clip(-4, 4))).astype(X.dtype),
    }


def dense(n: int, p: int, dtype: Any = np.float64) -> tuple[Any, dict[str, Any]]:
    """Neighbouring columns have a correlation of 0.6."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((p, n), dtype=dtype)
    for j in range(1, p):
        X[j] = 0.6 * X[j - 1] + 0.8 * X[j]
    X = np.ascontiguousarray(X.T)
    return X, targets(X, rng)


def sparse(n: int, p: int, dtype: Any = np.float64) -> tuple[Any, dict[str, Any]]:
    """30 draws a row, from columns whose frequencies fall off as those of words do."""
    rng = np.random.default_rng(0)
    columns = (p ** rng.random(30 * n) - 1).astype(np.int32)
    offsets = np.arange(0, 30 * n + 1, 30, dtype=np.int32)
    X = sp.csr_array((rng.random(30 * n).astype(dtype), columns, offsets), shape=(n, p))
    X.sum_duplicates()
    return X, targets(X, rng)


def bundled(load: Callable[..., Any], *kinds: str, scaled: bool = False) -> tuple[Any, Any]:
    X, y = load(return_X_y=True)
    return scale(X) if scaled else X, dict.fromkeys(kinds, y)


DATA = {
    "iris": lambda: bundled(datasets.load_iris, "classes"),
    "cancer": lambda: bundled(datasets.load_breast_cancer, "classes"),
    "cancer, scaled": lambda: bundled(datasets.load_breast_cancer, "classes", scaled=True),
    "digits": lambda: bundled(datasets.load_digits, "classes"),
    "diabetes": lambda: bundled(datasets.load_diabetes, "real", "counts", "sizes"),
    "linnerud": lambda: bundled(datasets.load_linnerud, "tasks"),
    "dense 200x2000": lambda: dense(200, 2000),
    "dense 10000x100": lambda: dense(10_000, 100),
    "dense 500000x50": lambda: dense(500_000, 50),
    "dense 500000x50 float32": lambda: dense(500_000, 50, np.float32),
    "sparse 5000x2000": lambda: sparse(5000, 2000),
    "sparse 500000x20000": lambda: sparse(500_000, 20_000),
    "sparse 500000x20000 float32": lambda: sparse(500_000, 20_000, np.float32),
}
TARGET = {
    "LogisticRegression": "classes",
    "LinearSVC": "classes",
    "Ridge": "real",
    "Lasso": "real",
    "ElasticNet": "real",
    "MultiTaskLasso": "tasks",
    "PoissonRegressor": "counts",
    "QuantileRegressor": "real",
    "LinearRegression": "real",
    "RidgeCV": "real",
    "RidgeClassifier": "classes",
    "RidgeClassifierCV": "classes",
    "HuberRegressor": "real",
    "GammaRegressor": "sizes",
    "TweedieRegressor": "real",
    "LinearSVR": "real",
    "MultiTaskElasticNet": "tasks",
    "MultiTaskLassoCV": "tasks",
    "MultiTaskElasticNetCV": "tasks",
}
CV_DATA = {
    "LassoCV": (
        "diabetes",
        "dense 200x2000",
        "dense 10000x100",
        "dense 500000x50",
        "sparse 5000x2000",
    ),
    "ElasticNetCV": ("diabetes", "dense 200x2000", "dense 10000x100", "sparse 5000x2000"),
    "LogisticRegressionCV": ("iris", "cancer, scaled", "dense 10000x100", "sparse 5000x2000"),
}


@functools.lru_cache(1)
def load(name: str) -> tuple[Any, dict[str, Any]]:
    return DATA[name]()


def theirs(name: str) -> Any:
    return getattr(svm if name.startswith("LinearSV") else linear_model, name)


def takes_them_too_long(name: str, X: Any) -> bool:
    """Fits that take scikit-learn many seconds, or far more."""
    if name == "QuantileRegressor":
        return bool(X.shape[0] > 5000)
    if name.startswith("MultiTask") and name.endswith("CV"):
        return bool(X.shape[0] > 10_000 or X.shape[1] > 1000)
    is_slow = name.startswith(("LinearSV", "MultiTask")) or name.endswith("CV")
    return is_slow and sp.issparse(X) and X.shape[0] > 5000


def seconds(job: Callable[..., Any], *arguments: Any) -> float:
    """The best of up to 20 runs, of which none starts after 0.15 s."""
    time.sleep(0.2)  # after the last job, OpenBLAS's threads spin for a tenth of a second
    times: list[float] = []
    while len(times) < 20 and sum(times) < 0.15:
        start = time.perf_counter()
        job(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)


def their_seconds(job: Callable[..., Any], X: Any, *arguments: Any) -> float:
    """Threads can slow scikit-learn down, so it gets one on small data and the better on large."""
    with threadpool_limits(1):
        serial = seconds(job, X, *arguments)
    return serial if X.size < 200_000 else min(serial, seconds(job, X, *arguments))


def compare(other: float, ours: float) -> list[str]:
    return [f"{1e3 * other:,.2f}", f"{1e3 * ours:,.2f}", f"{other / ours:.2f}"]


def defaults(wanted: Callable[[str], bool], predicts: bool = False) -> Iterator[list[str]]:
    yield ["data", "estimator", "theirs", "ours", "ratio"]
    for data in DATA:
        for name, kind in TARGET.items():
            if not wanted(f"{data} {name}") or kind not in load(data)[1]:
                continue
            X, y = load(data)[0], load(data)[1][kind]
            if takes_them_too_long(name, X):
                continue
            other, model = theirs(name)(), getattr(fenchel, name)()
            if predicts:
                times = (
                    their_seconds(other.fit(X, y).predict, X),
                    seconds(model.fit(X, y).predict, X),
                )
            else:
                times = their_seconds(other.fit, X, y), seconds(model.fit, X, y)
            assert model.relative_gap_ <= ACCURACY
            yield [data, name, *compare(*times)]


@threadpool_limits.wrap(1)
def matching_tol(model: Any, X: Any, y: Any) -> float:
    """The loosest tol, from scikit-learn's default down, at which `audit` finds its plain estimator
    accurate at both the chosen and the weakest penalty of the grid."""
    plain = theirs(type(model).__name__.removesuffix("CV"))
    if hasattr(model, "C_") and "alpha" not in plain().get_params():
        settings = [{"C": model.C_}, {"C": model.Cs_.max()}]
    else:
        settings = [{"alpha": model.alpha_}, {"alpha": model.alphas_.min()}]
    for tol in 10.0 ** -np.arange(4, 13):
        fits = (plain(tol=tol, max_iter=100_000, **setting).fit(X, y) for setting in settings)
        if all(fenchel.audit(fit, X, y).relative_gap <= ACCURACY for fit in fits):
            break
    return float(tol)


def cross_validated(wanted: Callable[[str], bool]) -> Iterator[list[str]]:
    yield ["data", "estimator", "their tol", "their fit", "our fit", "ratio"]
    for name, sets in CV_DATA.items():
        for data in filter(lambda data: wanted(f"{data} {name}"), sets):
            X, y = load(data)[0], load(data)[1][TARGET[name.removesuffix("CV")]]
            model = getattr(fenchel, name)()
            ours = seconds(model.fit, X, y)
            other = theirs(name)(tol=matching_tol(model, X, y), max_iter=100_000)
            if name == "LogisticRegressionCV":
                other.set_params(scoring=model.scoring)
            yield [data, name, f"{other.tol:.0e}", *compare(their_seconds(other.fit, X, y), ours)]


def summary(rows: list[list[str]]) -> Iterator[list[str]]:
    yield ["estimator", "geometric mean", "worst", "on"]
    for name in dict.fromkeys(row[1] for row in rows):
        ratios = {row[0]: float(row[-1]) for row in rows if row[1] == name}
        worst = min(ratios, key=ratios.__getitem__)
        mean = statistics.geometric_mean(ratios.values())
        yield [f"`{name}`", f"{mean:.1f}", f"{ratios[worst]:.1f}", worst]


def printed(table: Iterator[list[str]]) -> Iterator[list[str]]:
    """Prints each row as it comes, and yields those below the heading."""
    heading = next(table)
    print("\n|", " | ".join(heading), "|\n" + "|---" * len(heading) + "|")
    for row in table:
        print("|", " | ".join(row), "|", flush=True)
        yield row


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    tables = {
        "defaults": defaults,
        "predict": functools.partial(defaults, predicts=True),
        "cv": cross_validated,
    }
    parser.add_argument("table", choices=tables)
    parser.add_argument("words", nargs="*")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", module="sklearn")
    rows = tables[arguments.table](lambda name: all(word in name for word in arguments.words))
    print("Times are in milliseconds, and a ratio is their time over ours.")
    list(printed(summary(list(printed(rows)))))


if __name__ == "__main__":
    main()
