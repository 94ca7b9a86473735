"""Fitting, cross-validating and predicting never copy X."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.model_selection import KFold

import fenchel

RESET = Path("/proc/self/clear_refs")
pytestmark = pytest.mark.skipif(not RESET.exists(), reason="reads Linux's peak resident size")


def peak_bytes():
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


@pytest.fixture(scope="module", params=["rows", "float32 frame", "csc"])
def data(request):
    rng = np.random.default_rng(0)
    if request.param == "rows":
        X = rng.random((250_000, 100))
    elif request.param == "csc":
        X = sp.csc_array(rng.random((170_000, 100)))
    else:
        X = pd.DataFrame(rng.random((100, 500_000), dtype=np.float32).T, copy=False)
    signal = np.asarray(X @ np.float32(np.arange(100) < 5))
    return X, (signal + rng.normal(size=len(signal)) > 2.5).astype(int)


@pytest.mark.parametrize(
    "model",
    [
        fenchel.LogisticRegression(class_weight="balanced"),
        fenchel.Ridge(),
        fenchel.LassoCV(alphas=3, eps=0.1, cv=KFold(2, shuffle=True, random_state=0)),
        fenchel.ElasticNetCV(alphas=2, eps=0.5, cv=2, precompute=False),
        fenchel.LogisticRegressionCV(Cs=[1e-3], cv=2),
    ],
    ids=lambda model: type(model).__name__,
)
def test_peak_memory(model, data):
    X, y = data
    size = X.data.nbytes + X.indices.nbytes if sp.issparse(X) else np.asarray(X).nbytes
    RESET.write_text("5")
    before = peak_bytes()
    model.fit(X, y).predict(X)
    assert peak_bytes() - before <= size / 4 + 100 * sum(X.shape)
