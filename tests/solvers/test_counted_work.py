"""Fits count their work, so a loss of speed shows here without a clock.

After a change that is meant to move the counts, record them again:

    PYTHONPATH=. python tests/solvers/test_counted_work.py
"""

import json
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.datasets import load_breast_cancer

import fenchel
from benchmarks.races.cases import PATH, lasso_like, ridge_like
from benchmarks.races.problem import Problem
from benchmarks.support import datasets as d
from benchmarks.sweep.cases import draw

RECORD = Path(__file__).with_name("counted_work.json")

# Another processor rounds differently, which may add a step or a stage to a single fit.
SLACK_OF_ONE, SLACK_OF_ALL = 1.6, 1.05


def classes(X, count):
    rng = np.random.default_rng(0)
    scores = X @ rng.normal(size=(X.shape[1], count))
    return X, (3 * scores / scores.std() + rng.gumbel(size=scores.shape)).argmax(axis=1)


def census():
    return d.clicks(8000, 120, 14)


def houses():
    X, y = d.tall(5000)
    return X[:, :8] * np.geomspace(1, 1e4, 8), X[:, 0] + 0.1 * y + X[:, 9] ** 2


def claims():
    X, _ = d.tall(20_000)
    return X[:, :20], 1.0 * np.random.default_rng(0).poisson(np.exp(X[:, 0] - 2))


def images():
    return classes(d.correlated(3000, 100)[0], 10)


def posts():
    return d.documents(3000, 10_000, 60)


def small_genes():
    return d.genes(100, 3000)


# Each race at a small size, with generated data of the same kind in place of the real sets.
RACES = {
    "cancer-unscaled": lambda: ridge_like(load_breast_cancer(return_X_y=True), "logistic", 1, True),
    "a9a-logistic": lambda: ridge_like(census(), "logistic", 1, True),
    "a9a-hinge": lambda: ridge_like(census(), "hinge", 10),
    "california-median": lambda: Problem(*houses(), "absolute", "l1", 1e-3, True),
    "claims-poisson": lambda: ridge_like(claims(), "poisson", 1, True),
    "tall-logistic": lambda: ridge_like(d.tall(30_000), "logistic", 0.01),
    "correlated-logistic": lambda: ridge_like(d.correlated(8000, 400), "logistic", 0.01),
    "correlated-ridge": lambda: ridge_like(
        d.correlated(5000, 200, dtype=float), "square", 0.01, True
    ),
    "fashion-one-vs-all": lambda: ridge_like(images(), "logistic", 0.01),
    "fashion-multinomial": lambda: ridge_like(images(), "multiclass-logistic", 0.01),
    "fashion-group": lambda: Problem(*images(), "multiclass-logistic", "l1l2", 5e-4),
    "documents-logistic": lambda: ridge_like(d.documents(30_000, 3000, 40), "logistic", 1),
    "documents-l1": lambda: Problem(*d.documents(30_000, 3000, 40), "sqhinge", "l1", 1e-4),
    "clicks-logistic": lambda: ridge_like(d.clicks(20_000, 10_000), "logistic", 1),
    "news20-sqhinge": lambda: ridge_like(posts(), "sqhinge", 0.5),
    "news20-multinomial": lambda: ridge_like(
        classes(posts()[0], 8), "multiclass-logistic", 0.1, True
    ),
    "news20-l1-logistic": lambda: lasso_like(posts(), "logistic", 0.03),
    "news20-lasso": lambda: lasso_like(
        (sp.csc_array(posts()[0]), posts()[1]), "square", 0.05, True
    ),
    "genes-lasso": lambda: lasso_like(small_genes(), "square", 0.05, True),
    "genes-path": lambda: lasso_like(small_genes(), "square", PATH),
    "leukemia-logistic-path": lambda: lasso_like(
        (small_genes()[0], np.sign(small_genes()[1])), "logistic", PATH
    ),
}
SWEEP = [f"sweep-{index}" for index in range(60)]


def measure(name):
    if name in RACES:
        fits = RACES[name]().fit(n_threads=1)
    else:
        case = draw(17, int(name.removeprefix("sweep-")), ("tiny", "tall", "square", "wide"))
        fits = fenchel.solve(case.X, case.y, **case.keywords, n_threads=1)
    fits = list(fits) if isinstance(fits, fenchel.PathResult) else [fits]
    assert all(fit.converged for fit in fits)
    stages = [stage for fit in fits for stage in fit.stages]
    return {
        "stages": " ".join(dict.fromkeys(stage.solver for stage in stages)),
        "work": round(sum(stage.work for stage in stages)),
        "objective": sum(fit.objective for fit in fits),
        "gap": float(f"{1.1 * sum(fit.gap for fit in fits):.2g}"),
    }


@pytest.mark.filterwarnings("ignore:.*separate")
def test_no_fit_has_become_dearer(subtests):
    ratios = []
    for name, then in json.loads(RECORD.read_text()).items():
        with subtests.test(name):
            now = measure(name)
            ratios.append(now["work"] / then["work"])
            assert ratios[-1] <= SLACK_OF_ONE, f"{then['stages']} has become {now['stages']}"
            assert -then["gap"] <= now["objective"] - then["objective"] <= now["gap"]
            assert name in SWEEP or now["stages"] == then["stages"]
    assert len(ratios) == len(RACES) + len(SWEEP)
    assert np.exp(np.log(ratios).mean()) <= SLACK_OF_ALL


def test_the_stages_add_up_to_the_fit():
    X, y = d.genes(200, 100)
    fit = fenchel.solve(X, y, loss="absolute", penalty="fused-lasso", lambd=1e-3)
    assert [stage.solver for stage in fit.stages][-1] == fit.solver
    assert sum(stage.epochs for stage in fit.stages) == pytest.approx(fit.epochs)
    assert min(stage.work for stage in fit.stages) > 0
    assert [stage.solver for stage in fenchel.solve(X, y, solver="fista").stages] == ["fista"]
    assert fenchel.path(X, y, n_lambdas=3)[2].stages[0].solver == "cd"


def test_outputs_that_are_solved_apart_add_up_their_work():
    X, labels = classes(d.correlated(500, 20)[0], 3)
    together = fenchel.solve(X, labels, loss="logistic", n_threads=1)
    apart = [fenchel.solve(X, labels == c, loss="logistic", n_threads=1) for c in range(3)]
    work = [sum(stage.work for stage in fit.stages) for fit in (together, *apart)]
    assert work[0] == pytest.approx(sum(work[1:]), rel=0.1)


if __name__ == "__main__":
    rows = (f'  "{name}": {json.dumps(measure(name))}' for name in [*RACES, *SWEEP])
    RECORD.write_text("{\n" + ",\n".join(rows) + "\n}\n")
