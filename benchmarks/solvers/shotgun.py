"""Shotgun on one thread and on two, and the paper's curve of iterations against updates."""

from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import scipy.sparse as sp

import fenchel
from benchmarks.support.timing import save, timed

UPDATES = (1, 2, 4, 8, 16, 32, 64)


def threads():
    rng = np.random.default_rng(0)
    n, p, per_column = 200_000, 400_000, 50
    parts = (rng.normal(size=p * per_column), rng.integers(n, size=p * per_column))
    X = sp.csc_array((*parts, np.arange(p + 1) * per_column), shape=(n, p))
    X.sum_duplicates()
    y = X @ (rng.normal(size=p) * (rng.random(p) < 0.02)) + rng.normal(size=n)
    for loss, target in (("square", y), ("logistic", np.sign(y))):
        lambd = abs(X.T @ target).max() / n * (0.1 if loss == "square" else 0.2)
        options = {"loss": loss, "penalty": "l1", "lambd": lambd, "fit_intercept": False}
        fit = partial(fenchel.solve, X, target, solver="shotgun", **options)
        (one, first), (two, second) = (timed(partial(fit, n_threads=t), 3) for t in (1, 2))
        assert first.converged
        assert second.converged
        print(f"{loss}: {one:.2f} s on 1 thread, {two:.2f} s on 2: {one / two:.2f}x")


def iterations(X, y, lambd, goal, updates, rng):
    """Rounds of `updates` simultaneous steps, all from the same residual, until the goal is met."""
    n, p = X.shape
    w, residual = np.zeros(p), y.copy()
    for done in range(1, 300_000 // updates):
        chosen = rng.choice(p, updates, replace=False)
        pulled = w[chosen] + X[:, chosen].T @ residual
        step = np.sign(pulled) * np.maximum(abs(pulled) - n * lambd, 0) - w[chosen]
        w[chosen] += step
        residual -= X[:, chosen] @ step
        objective = residual @ residual / (2 * n) + lambd * abs(w).sum()
        if objective <= goal:
            return done
        if objective > 1e6 * goal:
            break
    return np.nan


def curve():
    rng = np.random.default_rng(1)
    n, p = 400, 800
    figure, axes = plt.subplots(1, 2, figsize=(10, 3.8), sharey=True)
    for axis, (name, correlation) in zip(
        axes, {"weakly": 0.0, "strongly": 0.25}.items(), strict=True
    ):
        X = np.sqrt(1 - correlation) * rng.normal(size=(n, p)) + np.sqrt(correlation) * rng.normal(
            size=(n, 1)
        )
        X = np.asfortranarray(X / np.linalg.norm(X, axis=0))
        y = X[:, :200] @ rng.normal(size=200) + 0.05 * rng.normal(size=n)
        lambd = 0.01 * abs(X.T @ y).max() / n
        goal = 1.005 * fenchel.solve(X, y, penalty="l1", lambd=lambd, fit_intercept=False).objective
        limit = p / np.linalg.norm(X, 2) ** 2
        counts = [
            np.mean([iterations(X, y, lambd, goal, u, rng) for _ in range(3)]) for u in UPDATES
        ]
        print(
            f"{name} correlated, p / rho = {limit:.1f}:",
            dict(zip(UPDATES, np.round(counts).tolist(), strict=True)),
        )
        axis.loglog(UPDATES, counts, "o-", label="measured (none: diverged)")
        axis.loglog(UPDATES, counts[0] / np.array(UPDATES), ":", label="linear speed-up")
        axis.axvline(limit, color="grey", label="p / rho")
        axis.set(title=f"{name} correlated columns", xlabel="simultaneous updates")
    axes[0].set_ylabel("iterations to within 0.5% of the optimum")
    axes[1].legend()
    save(figure, "shotgun")


if __name__ == "__main__":
    threads()
    curve()
