"""preprocess works in place, in little memory, or not at all."""

import copy
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import normalize

from fenchel import preprocess


def matrix(shape=(400, 300)):
    rng = np.random.default_rng(0)
    X = (3 + rng.normal(size=shape)) * (rng.random(shape) < 0.8)
    X[1] = X[:, 2] = 0
    return X


@pytest.mark.parametrize("columns", [False, True])
@pytest.mark.parametrize(("centering", "scaling"), [(False, True), (True, False), (True, True)])
@pytest.mark.parametrize(
    "X",
    [matrix(), matrix().T, matrix()[::-2, ::3], matrix((3, 70_000)), np.float32(matrix())],
    ids=["C", "F", "strided", "wide", "float32"],
)
def test_dense(X, centering, scaling, columns):
    axis, before = 1 - columns, X.copy()
    wanted = before - centering * before.mean(axis, dtype=float, keepdims=True)
    wanted = normalize(wanted, axis=axis) if scaling else wanted
    try:
        preprocess(X, centering, scaling, columns)
        assert_allclose(X, wanted, atol=50 * np.finfo(X.dtype).eps)
    finally:
        X[...] = before


@pytest.mark.parametrize("columns", [False, True])
@pytest.mark.parametrize("copies", [1, 2])
@pytest.mark.parametrize("container", [sp.csr_matrix, sp.csc_array])
def test_sparse_even_with_cells_stored_twice(container, copies, columns):
    once = container(matrix())
    parts = (once.data.repeat(copies), once.indices.repeat(copies), copies * once.indptr)
    X = container(parts, once.shape)
    values, indices = X.data, X.indices.copy()
    preprocess(X, columns=columns)
    assert X.data is values
    assert_array_equal(X.indices, indices)
    assert_allclose(X.toarray(), normalize(matrix(), axis=1 - columns), atol=1e-14)


def test_extreme_and_constant_rows():
    X = np.array([[1e300, 0, -1e300], [1e-300, 0, -1e-300], [0.1, 0.1, 0.1]])
    preprocess(X, centering=True)
    assert_allclose(X, np.outer([1, 1, 0], [1, 0, -1]) / np.sqrt(2))


def spoilt(X):
    X[-1, -1] = np.inf
    return X


@pytest.mark.parametrize(
    ("X", "centering", "cause"),
    [
        (sp.csr_array(matrix()), True, "sparse"),
        (sp.lil_array(matrix((4, 4))), False, "CSR or CSC"),
        (matrix().astype(int), False, "integers"),
        (np.frombuffer(bytes(matrix().data)).reshape(400, -1), False, "read-only"),
        (sliding_window_view(np.arange(9.0), 3, writeable=True), False, "share memory"),
        (pd.DataFrame(matrix()), False, "DataFrame"),
        (spoilt(matrix()), False, "inf"),
        (sp.csc_array(spoilt(matrix())), False, "inf"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_done_in_place_is_refused_and_unchanged(X, centering, cause):
    before = copy.deepcopy(X)
    with pytest.raises((ValueError, TypeError), match=cause):
        preprocess(X, centering)
    assert_array_equal(*(M.toarray() if sp.issparse(M) else M for M in (X, before)))


@pytest.mark.parametrize("columns", [False, True])
@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
def test_needs_little_memory(container, columns):
    X = container(matrix((2000, 2000)))
    tracemalloc.start()
    preprocess(X, centering=not sp.issparse(X), columns=columns)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * X.size / 5
