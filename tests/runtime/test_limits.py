"""Long runs and large inputs: no leak, offsets past 2^31, and a quick refusal past the limits."""

import gc
import sys
import tracemalloc
from contextlib import contextmanager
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
    with no_large_array(), pytest.raises(ValueError, match="classes"):
        fit(X, y)


MANY = 20_000
TOO_LONG = {
    "broadcast": np.broadcast_to(np.int8(1), (2**31, 2)),
    "coo": sp.coo_array((2**31, 2)),
}


@contextmanager
def no_large_array():
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 1e8
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "fit",
    [
        lambda X, y: fenchel.solve(X, y, loss="hinge"),
        lambda X, y: fenchel.cross_validate_path(X, y, loss="logistic"),
        fenchel.LinearSVC(class_weight="balanced").fit,
        fenchel.LogisticRegressionCV(class_weight="balanced").fit,
        fenchel.MultiClassifier("square").fit,
    ],
)
def test_too_many_classes_for_the_rows_are_refused_before_any_large_array(fit):
    X, y = np.ones((10 * MANY, 2)), np.arange(10 * MANY) % MANY
    with no_large_array(), pytest.raises(ValueError, match="20000 classes or outputs, too many"):
        fit(X, y)


@pytest.mark.parametrize("fit", [fenchel.solve, fenchel.path, fenchel.Lasso().fit])
def test_too_many_outputs_are_refused_before_y_is_converted(fit):
    X, y = np.ones((10 * MANY, 2)), sp.csr_array((10 * MANY, MANY))
    with no_large_array(), pytest.raises(ValueError, match="20000 classes or outputs, too many"):
        fit(X, y)


@pytest.mark.parametrize("fit", [fenchel.solve, fenchel.Ridge().fit, fenchel.LowRankModel().fit])
@pytest.mark.parametrize("form", TOO_LONG)
def test_too_many_rows_are_refused_before_x_is_converted(fit, form):
    with no_large_array(), pytest.raises(ValueError, match="the limit is 2147483646"):
        fit(TOO_LONG[form], [0, 1])


@pytest.mark.parametrize(
    "model", [fenchel.LassoCV(alphas=10**9), fenchel.LogisticRegressionCV(Cs=10**9)]
)
def test_too_long_a_grid_is_refused_before_it_is_made(model):
    with no_large_array(), pytest.raises(ValueError, match="from 1 to 100000"):
        model.fit(np.eye(10), np.arange(10) % 2)
