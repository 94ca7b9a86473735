"""A seed and a thread count fix every bit, in any process and wherever the input lies in memory."""

import hashlib
import os
import sys
import warnings

import numpy as np
import scipy.sparse as sp
from cases import CYANURE, OTHERS

import fenchel


def digests(shift):
    """Of many kinds of fit, with each input `shift` numbers past the start of a cache line."""
    litter = []

    def placed(array):
        litter.append([bytearray(16 * shift + size) for size in range(512, 4096, 48)])
        room = np.empty(array.size + 16)
        first = -room.ctypes.data % 64 // 8 + shift
        room[first : first + array.size] = array.ravel()
        return room[first : first + array.size].reshape(array.shape)

    rng = np.random.default_rng(0)
    X = placed(rng.normal(size=(1501, 75)) * (rng.random((1501, 75)) < 0.4))
    csr = sp.csr_array(X)
    csr.data = placed(csr.data)
    real = placed(X[:, 0] - X[:, 1] + rng.normal(size=1501))
    two, three = real > 0, np.digitize(real, [-0.5, 0.5])
    common = {
        "sample_weight": placed(rng.random(1501)),
        "offset": placed(rng.random(1501)),
        "penalty_factor": placed(1 + rng.random(75)),
        "n_threads": 2,
        "max_epochs": 30,
    }
    found = {}
    for layout, matrix in {"C": X, "F": placed(X.T).T, "csr": csr}.items():
        for solver in {"auto", *CYANURE, *OTHERS} - {"shotgun"}:
            non_smooth = solver in ("multipliers", "dual-cd", "interior-point")
            loss = "hinge" if non_smooth else "logistic"
            loss = "multiclass-logistic" if solver == "softmax-newton" else loss
            fit = fenchel.solve(matrix, two, loss=loss, solver=solver, **common)
            found[layout, solver] = [*fit.coef.ravel(), fit.gap]
        for loss, y in {"square": real, "huber": real, "multiclass-logistic": three}.items():
            keywords = common | {"loss": loss, "standardize": True}
            fits = fenchel.path(matrix, y, n_lambdas=3, lambda_min_ratio=0.1, **keywords)
            found[layout, loss] = [*fits.coef.ravel(), *fits.gap]
        search = fenchel.LassoCV(alphas=4, n_jobs=2).fit(matrix, real, common["sample_weight"])
        found[layout, "LassoCV"] = [*search.mse_path_.ravel(), *search.coef_]
    for loss in ("square", "absolute"):
        model = fenchel.LowRankModel(20, loss, max_iters=12, n_jobs=2).fit(csr)
        found["low rank", loss] = [*model.X_.ravel(), *model.history_, model.dual_gap_]
    return {key: hashlib.sha1(np.array(found[key])).hexdigest() for key in sorted(found)}


def test_fits_repeat_in_other_processes_and_at_other_addresses(run_python):
    with warnings.catch_warnings(action="ignore"):
        here = digests(0)
    for shift in (1, 2, 7):
        program = f"from test_repeatability import digests; print(digests({shift}))"
        there = run_python(program, PYTHONPATH=os.pathsep.join(sys.path), PYTHONWARNINGS="ignore")
        assert eval(there) == here
