"""The comparison of Wang, Lee and Lin (2019): common directions against SVRG and stochastic L-BFGS.

Prints the passes over X and the seconds until the objective is within 1e-6 of the optimum, or the
error that is left after the budget of passes.
"""

import itertools
import warnings

import fenchel
from benchmarks.support import datasets

METHODS = {
    "one inner iteration": {"solver": "common-directions"},
    "many inner iterations": {
        "solver": "common-directions",
        "solver_options": {"inner_iterations": 20},
    },
    "`svrg`": {"solver": "svrg"},
    "`slbfgs`": {"solver": "slbfgs"},
    "`auto`": {},
}
BUDGET = 300


def outcome(X, y, problem, method, optimum):
    goal = optimum * (1 + 1e-6)
    last = fenchel.solve(
        X, y, max_epochs=BUDGET, callback=lambda at: at.objective <= goal, **problem, **method
    ).history[-1]
    if last.objective <= goal:
        return f"{last.epochs:.0f}, {last.time:.3f} s"
    return f"({last.objective / optimum - 1:.0e})"


def main():
    warnings.simplefilter("ignore")
    print(f"| data | loss | C | {' | '.join(METHODS)} |\n{'|---' * (3 + len(METHODS))}|")
    for name in ("a9a", "w8a"):
        try:
            X, y = datasets.stored(name)
        except datasets.Missing as where:
            print(f"skipped: {where}")
            continue
        for loss, C in itertools.product(("logistic", "sqhinge"), (1e-3, 1, 1e3)):
            # The paper's squared hinge has no factor of 1/2.
            lambd = (0.5 if loss == "sqhinge" else 1) / (C * len(y))
            problem = {"loss": loss, "lambd": lambd, "fit_intercept": False, "n_threads": 2}
            optimum = fenchel.solve(X, y, tol=1e-10, **problem).objective
            cells = [outcome(X, y, problem, method, optimum) for method in METHODS.values()]
            print(f"| {name} | {loss} | {C:g} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
