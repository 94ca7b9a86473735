"""Long runs and large inputs: no leak, offsets past 2^31, and a quick refusal past the limits."""

import gc
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from cases import draw
from sklearn.linear_model import Ridge

import fenchel


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_ten_thousand_fits_leak_nothing():
    X, y = draw("logistic", np.random.default_rng(0), n=30, p=4)
    csr = sp.csr_array(X)

    def fail(_):
        raise KeyError

    def five_fits():
        fenchel.solve(X, y, loss="logistic", callback=lambda _: False).predict(X)
        fenchel.solve(csr, y, loss="hinge", solver="interior-point")
        fenchel.path(X, y, n_lambdas=2)
        fenchel.Lasso().fit(csr, y)
        with pytest.raises(KeyError):
            fenchel.solve(X, y, callback=fail)

    def resident_pages(rounds):
        for _ in range(rounds):
            five_fits()
        gc.collect()
        return int(Path("/proc/self/statm").read_text().split()[1])

    before, references = resident_pages(200), sys.getrefcount(X)
    assert resident_pages(2000) - before < 100  # 40 bytes a fit
    assert sys.getrefcount(X) == references


@pytest.mark.parametrize("order", ["C", "F"])
def test_offsets_past_two_to_the_31(order, tmp_path):
    """The lines lie far apart in a file with holes, so that it takes neither disk nor time."""
    X, y = draw("square", np.random.default_rng(1), n=40, p=40)
    X = X.astype(np.float32)
    mapped = np.memmap(tmp_path / "X", np.float32, "w+", shape=(40, 120_000_000))[:, :40]
    mapped = mapped if order == "C" else mapped.T
    mapped[:] = X
    assert 39 * max(mapped.strides) // 4 > 2**32
    for keywords in ({"penalty": "l1"}, {"solver": "catalyst-miso", "lambd": 0.1}, {}):
        result = fenchel.solve(mapped, y, tol=1e-12, **keywords)
        np.testing.assert_allclose(result.predict(mapped), X @ result.coef + result.intercept)
    theirs = Ridge(alpha=1).fit(X.astype(float), y)
    np.testing.assert_allclose(result.coef, theirs.coef_, atol=1e-5)


@pytest.mark.parametrize(
    "fit",
    [
        lambda X, y: fenchel.solve(X, y, loss="multiclass-logistic"),
        lambda X, y: fenchel.solve(X, y.astype(str), loss="hinge"),
        lambda X, y: fenchel.cross_validate_path(X, y, loss="logistic"),
        fenchel.LogisticRegression().fit,
        fenchel.LogisticRegressionCV().fit,
        fenchel.LinearSVC().fit,
        fenchel.MultiClassifier().fit,
    ],
)
@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_a_hundred_thousand_classes_are_refused_before_any_large_array(fit):
    X, y = np.ones((200_000, 2)), np.arange(200_000) // 2
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="classes"):
            fit(X, y)
        assert tracemalloc.get_traced_memory()[1] < 1e8
    finally:
        tracemalloc.stop()
