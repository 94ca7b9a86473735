"""Each of Cyanure's ten solvers beside ours of the same name, on l2 logistic regression.

Both run on 2 threads. The finish line is a relative suboptimality of 1e-6, or the best that Cyanure
reaches within its budget of epochs. Cyanure's time is read from its own log of the run, which
checks its gap every 10 epochs; ours is from the start of the call.
Exits 0 if every ratio is 2 or more.
"""

import sys
import warnings

import matplotlib.pyplot as plt
import numpy as np
from cyanure.estimators import Classifier

import fenchel
from benchmarks.support import datasets
from benchmarks.support.timing import save

SOLVERS = [
    *("ista", "fista", "qning-ista"),
    *("miso", "catalyst-miso", "qning-miso"),
    *("svrg", "catalyst-svrg", "qning-svrg", "acc-svrg"),
]
PROBLEMS = {
    "dense 20,000 x 300": lambda: datasets.correlated(20_000, 300, dtype=float),
    "sparse 40,000 x 10,000": lambda: datasets.documents(40_000, 10_000),
}
TARGET = 1e-6
EPOCHS = 300
THEIR_SETTINGS = {"duality_gap_interval": 10, "verbose": False, "n_threads": 2, "safe": False}


def theirs(X, y, lambd, solver):
    """(seconds, objectives)."""
    model = Classifier(
        loss="logistic", penalty="l2", lambda_1=lambd, fit_intercept=False, solver=solver,
        tol=TARGET, max_iter=EPOCHS, **THEIR_SETTINGS,
    )  # fmt: skip
    log = np.squeeze(model.fit(X, y).optimization_info_).reshape(6, -1)
    log = log[:, log[5] > 0]
    return log[5], log[1]


def ours(X, y, lambd, solver):
    history = fenchel.solve(
        X, y, loss="logistic", lambd=lambd, fit_intercept=False, solver=solver,
        max_epochs=2 * EPOCHS, n_threads=2,
    ).history  # fmt: skip
    return history.time, history.objective


def arrival(seconds, errors, line):
    """When the run crossed the line, between two checks at the rate that it showed there."""
    errors = np.maximum(np.minimum.accumulate(errors), 1e-16)
    if errors[-1] > line:
        return np.inf
    return np.interp(-np.log(line), -np.log(errors), seconds)


def main():
    warnings.simplefilter("ignore")
    figure, axes = plt.subplots(2, len(PROBLEMS), figsize=(11, 7), sharex="col", sharey=True)
    ratios = []
    for column, (name, build) in enumerate(PROBLEMS.items()):
        X, y = build()
        lambd = 0.1 / len(y)
        optimum = fenchel.solve(
            X, y, loss="logistic", lambd=lambd, fit_intercept=False, tol=1e-12
        ).objective
        print(f"{name}\n| solver | accuracy | Cyanure | fenchel | ratio |\n|---|---|---|---|---|")
        for solver in SOLVERS:
            curves = [run(X, y, lambd, solver) for run in (theirs, ours)]
            curves = [(seconds, objectives / optimum - 1) for seconds, objectives in curves]
            line = max(TARGET, curves[0][1].min())
            slow, fast = (arrival(*curve, line) for curve in curves)
            ratios.append(slow / fast)
            print(
                f"| `{solver}` | {line:.0e} | {slow:.3f} s | {fast:.3f} s | {slow / fast:.1f}x |",
                flush=True,
            )
            for row, (seconds, errors) in enumerate(curves):
                axes[row, column].loglog(seconds, np.maximum(errors, 1e-9), label=solver)
        for row, library in enumerate(("Cyanure", "fenchel")):
            axes[row, column].set(title=f"{library}, {name}", ylim=(1e-8, 1))
            axes[row, 0].set_ylabel("relative suboptimality")
        axes[1, column].set_xlabel("seconds")
    figure.legend(
        *axes[0, 0].get_legend_handles_labels(),
        loc="lower center",
        ncols=5,
        bbox_to_anchor=(0.5, -0.06),
    )
    save(figure, "named-solvers")
    sys.exit(int(min(ratios) < 2))


if __name__ == "__main__":
    main()
