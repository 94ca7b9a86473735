"""Fits two logistic regressions with fenchel and with scikit-learn, and certifies every fit."""

import time
import warnings

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

import fenchel


def generated(rows=100_000, columns=500):
    """Correlated float32 columns, and labels from a noisy linear rule."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, columns), dtype=np.float32)
    for j in range(1, columns):
        X[:, j] += 0.9 * X[:, j - 1]
    scores = X @ rng.standard_normal(columns, dtype=np.float32)
    return X, 4 * scores / scores.std() + rng.logistic(size=rows) > 0


def show(name, seconds, proof):
    print(f"  {name:30}{seconds:9.3f}{proof.objective:16.10f}{proof.relative_gap:15.1e}")


def compare(title, X, y):
    # scikit-learn's default, C=1, states the same problem as lambd = 1 / n.
    problem = {"loss": "logistic", "penalty": "l2", "lambd": 1 / len(y)}
    print(f"\n{title}: {X.shape[0]:,} x {X.shape[1]}, {X.dtype}")
    print(f"  {'':30}{'seconds':>9}{'objective':>16}{'relative gap':>15}")

    start = time.perf_counter()
    result = fenchel.solve(X, y, **problem)
    show(f"fenchel ({result.solver})", time.perf_counter() - start, result)

    for solver in ("lbfgs", "newton-cholesky"):
        start = time.perf_counter()
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = LogisticRegression(solver=solver).fit(X, y)
        seconds = time.perf_counter() - start
        proof = fenchel.certify(X, y, model.coef_[0], model.intercept_[0], **problem)
        show(f"scikit-learn ({solver})", seconds, proof)
    return result.converged


if __name__ == "__main__":
    fenchel.show_config()
    converged = [
        compare("Breast cancer, unscaled", *load_breast_cancer(return_X_y=True)),
        compare("Generated", *generated()),
    ]
    print("\nThe gap is a proven bound on how far the objective is above the optimum.")
    print("Each solver has its default tolerance. fenchel.certify gives scikit-learn's gaps.")
    raise SystemExit(0 if all(converged) else 1)
