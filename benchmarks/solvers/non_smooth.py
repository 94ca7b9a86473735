"""A quantile and an SVM beside the logistic fit on the same data. Exits 0 if within 10x."""

import sys

import numpy as np

import fenchel
from benchmarks.races.cases import news20_binary
from benchmarks.support import datasets
from benchmarks.support.timing import timed


def tall_regression():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1_000_000, 50)) @ (np.eye(50) + 0.1 * rng.normal(size=(50, 50)))
    return X, X @ rng.normal(size=50) / 7 + (1 + 0.3 * abs(X[:, 0])) * rng.standard_t(
        4, size=len(X)
    )


def compare(name, X, y, **non_smooth):
    smooth_s, smooth = timed(lambda: fenchel.solve(X, y > 0, loss="logistic", n_threads=2), 2)
    non_smooth_s, result = timed(lambda: fenchel.solve(X, y, n_threads=2, **non_smooth), 2)
    assert smooth.converged
    assert result.converged
    print(
        f"{name}: {non_smooth_s:.3f} s by {result.solver}, "
        f"logistic {smooth_s:.3f} s: {non_smooth_s / smooth_s:.1f}x"
    )
    return non_smooth_s / smooth_s


def main():
    ratios = [
        compare("0.9 quantile, 1,000,000 x 50", *tall_regression(), loss="quantile", quantile=0.9)
    ]
    try:
        ratios.append(compare("SVM with an intercept, news20", *news20_binary(), loss="hinge"))
    except datasets.Missing as where:
        print(f"skipped: {where}")
    sys.exit(int(max(ratios) > 10))


if __name__ == "__main__":
    main()
