"""Fitting, cross-validating and predicting never copy X."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from memory import allowance, needs_linux, peak_growth
from sklearn.model_selection import KFold

import fenchel

pytestmark = needs_linux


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
        fenchel.RidgeCV(),
        fenchel.LassoCV(alphas=3, eps=0.1, cv=KFold(2, shuffle=True, random_state=0)),
        fenchel.ElasticNetCV(alphas=2, eps=0.5, cv=2, precompute=False),
        fenchel.LogisticRegressionCV(Cs=[1e-3], cv=2),
    ],
    ids=lambda model: type(model).__name__,
)
def test_peak_memory(model, data):
    X, y = data
    assert peak_growth(lambda: model.fit(X, y).predict(X)) <= allowance(X)
