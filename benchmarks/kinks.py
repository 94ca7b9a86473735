"""A quantile and an SVM beside the logistic fit on the same data. Exits 0 if within 10x."""

import sys

import datasets
import numpy as np
from cases import news20_binary
from timing import timed

import fenchel


def tall_regression():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1_000_000, 50)) @ (np.eye(50) + 0.1 * rng.normal(size=(50, 50)))
    return X, X @ rng.normal(size=50) / 7 + (1 + 0.3 * abs(X[:, 0])) * rng.standard_t(
        4, size=len(X)
    )


def compare(name, X, y, **kinked):
    smooth_s, smooth = timed(lambda: fenchel.solve(X, y > 0, loss="logistic", n_threads=2), 2)
    kinked_s, result = timed(lambda: fenchel.solve(X, y, n_threads=2, **kinked), 2)
    assert smooth.converged
    assert result.converged
    print(
        f"{name}: {kinked_s:.3f} s by {result.solver}, "
        f"logistic {smooth_s:.3f} s: {kinked_s / smooth_s:.1f}x"
    )
    return kinked_s / smooth_s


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
