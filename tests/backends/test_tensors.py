"""X as a torch tensor. The back end for CUDA runs on the GPU if there is one, else on the CPU."""

import backend_cases as shared
import numpy as np
import pytest
import scipy.sparse as sp
import torch
from cases import problem
from estimator_data import ESTIMATORS, make, target_for

import fenchel
from fenchel._backends import tensor
from fenchel._matrix import as_matrix

pytestmark = pytest.mark.filterwarnings("ignore:Sparse (CS. tensor support|invariant checks)")

RIDGE = problem("logistic", "l2")
X, y = RIDGE.X, RIDGE.y


@pytest.fixture(autouse=True)
def _several_blocks_on_one_thread(monkeypatch):
    monkeypatch.setattr(tensor, "BLOCK_ENTRIES", 100_000)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def on_device(matrix, dtype=torch.float64):
    dense = torch.tensor(matrix.toarray() if sp.issparse(matrix) else matrix, dtype=dtype)
    values = dense.to_sparse_csr() if sp.issparse(matrix) else dense
    if sp.issparse(matrix) and dtype == torch.float32:  # with narrow indices too
        parts = (values.crow_indices().int(), values.col_indices().int(), values.values())
        values = torch.sparse_csr_tensor(*parts, values.shape, check_invariants=True)
    return to_device(values)


def to_device(values):
    return values.cuda() if torch.cuda.is_available() else tensor.DeviceMatrix(values)


def test_a_dense_tensor_on_the_cpu_is_viewed_in_place():
    for values in (torch.tensor(X), torch.tensor(X.T.copy()).T, torch.tensor(X).float()):
        assert as_matrix(values.requires_grad_()).ctypes.data == values.data_ptr()


def test_a_csr_tensor_on_the_cpu_is_viewed_in_place():
    values = torch.tensor(X).to_sparse_csr()
    view = as_matrix(values)
    assert view.data.ctypes.data == values.values().data_ptr()
    assert view.indices.ctypes.data == values.col_indices().data_ptr()


@pytest.mark.parametrize("form", ["clone", "to_sparse_csr", "to_sparse_csc", "to_sparse_coo"])
def test_layouts_on_the_cpu(form):
    q = problem("square", "l1-factor")
    vectors = {name: torch.tensor(q.keywords[name]) for name in ("sample_weight", "offset")}
    values = getattr(torch.tensor(q.X), form)()
    targets = torch.tensor(q.y, requires_grad=True)
    q.assert_solved(fenchel.solve(values, targets, **q.keywords | vectors))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float8_e4m3fn, torch.int32])
def test_other_types_are_exact_data(dtype):
    values = torch.tensor(3 * X).to(dtype)
    local = fenchel.solve(values.double().numpy(), y, loss="logistic")
    for matrix in (values, on_device(values.double().numpy(), dtype)):
        shared.assert_same_optimum(fenchel.solve(matrix, torch.tensor(y), loss="logistic"), local)


@pytest.mark.parametrize("case", shared.spread(0, 1))
def test_the_device_against_cvxpy(case, monkeypatch):
    monkeypatch.setattr(tensor, "BLOCK_ENTRIES", 400)
    q = problem(*case)
    shared.check(q, on_device(q.X))
    shared.check(q, on_device(sp.csr_array(q.X)))
    shared.check_early(q, on_device(q.X))


@pytest.mark.parametrize("name", shared.LARGER)
def test_floats_on_the_device_against_the_array(name):
    shared.check_larger(name, lambda matrix: on_device(matrix, torch.float32))


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_what_the_device_computes_for_curvature(form, monkeypatch):
    """None of it enters a certificate, so a mistake would only make fits slow."""
    monkeypatch.setattr(tensor, "BLOCK_ENTRIES", 50)
    matrix = as_matrix(on_device(form(X)))
    rng = np.random.default_rng(0)
    weights, metric = rng.dirichlet(np.ones(len(X))), rng.random(8)
    mean = weights @ X
    np.testing.assert_allclose(matrix.moments(weights), [mean, weights @ (X - mean) ** 2])
    np.testing.assert_allclose(matrix.row_norms(metric, mean), (X - mean) ** 2 @ metric)
    rows = np.sort(rng.integers(len(X), size=40)).astype(np.int32)
    for columns in (np.arange(8, dtype=np.int32), np.array([1, 4, 7], np.int32)):
        scaled = np.c_[((X[rows] - mean) * metric)[:, columns], np.ones(40)]
        sums = matrix.row_products(
            rows, weights[:40], columns, mean[columns], metric[columns], True
        )
        np.testing.assert_allclose(sums, scaled.T * weights[:40] @ scaled, atol=1e-6)


def test_the_device_widens_a_block_at_a_time(monkeypatch):
    widened, double = [], torch.Tensor.double
    monkeypatch.setattr(torch.Tensor, "double", lambda t: widened.append(t.numel()) or double(t))
    shared.check_larger("tall-ridge", lambda matrix: on_device(matrix, torch.float32))
    assert 0 < max(widened) <= tensor.BLOCK_ENTRIES < shared.larger("tall-ridge").X.size / 4


def test_the_device_leaves_x_as_it_was():
    values = torch.tensor(X)
    fenchel.solve(tensor.DeviceMatrix(values), y, loss="logistic", standardize=True)
    np.testing.assert_array_equal(values, X)


@pytest.mark.parametrize("wrap", [torch.tensor, on_device])
def test_other_entry_points(wrap):
    shared.check_other_entry_points(wrap)


@pytest.mark.parametrize("copies", [1, 2], ids=["unsorted", "stored-twice"])
def test_the_device_takes_any_csr_that_scipy_does(copies):
    n, p = X.shape
    columns = np.tile(np.arange(p)[::-1], copies)
    parts = np.arange(n + 1) * len(columns), np.tile(columns, n), X[:, columns].ravel() / copies
    values = torch.sparse_csr_tensor(*parts, X.shape, check_invariants=False)
    keywords = {"loss": "logistic", "penalty": "l1", "standardize": True}
    result = fenchel.solve(to_device(values), y, **keywords)
    shared.assert_same_optimum(result, fenchel.solve(X, y, **keywords))


def test_the_transposed_sparse_product_sorts_nothing():
    matrix, u = as_matrix(on_device(sp.csr_array(X))), np.c_[y, 1.0 - y]
    with torch.profiler.profile() as profile:
        product = matrix.apply_transposed(u)
    np.testing.assert_allclose(product, X.T @ u)
    called = {event.key for event in profile.key_averages()}
    assert "aten::index_add_" in called
    assert not [name for name in called if "sort" in name or "to_sparse" in name]


def test_autocast_changes_nothing():
    q = shared.larger("tall-ridge")
    matrix = on_device(q.X, torch.float32)
    plain = fenchel.solve(matrix, q.y, loss="logistic", penalty="l1")
    with torch.autocast("cuda" if torch.cuda.is_available() else "cpu", torch.bfloat16):
        cast = fenchel.solve(matrix, q.y, loss="logistic", penalty="l1")
    np.testing.assert_array_equal(cast.coef, plain.coef)


@pytest.mark.parametrize("fits_in_it", [False, True])
@pytest.mark.parametrize("is_made_in_it", [False, True])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "bsc", "device"])
def test_sparse_layouts_in_and_out_of_inference_mode(layout, is_made_in_it, fits_in_it):
    with torch.inference_mode(is_made_in_it):
        kind = getattr(torch, "sparse_" + layout.replace("device", "csr"))
        blocks = (2, 2) if layout in ("bsr", "bsc") else None
        values = torch.tensor(X).to_sparse(layout=kind, blocksize=blocks)
    with torch.inference_mode(fits_in_it):
        result = fenchel.solve(to_device(values) if layout == "device" else values, y, penalty="l1")
    shared.assert_same_optimum(result, fenchel.solve(X, y, penalty="l1"))


@pytest.mark.parametrize("cls", ESTIMATORS)
def test_score_takes_any_tensor(cls):
    data = make()
    targets = torch.tensor(target_for(cls(), data)).bfloat16().requires_grad_()
    weights = torch.tensor(data.weights, requires_grad=True)
    model = cls().fit(data.X, targets)
    expected = model.score(data.X, targets.detach().double().numpy(), data.weights)
    assert model.score(torch.tensor(data.X), targets, weights) == pytest.approx(expected)


def test_refusals():
    with pytest.raises(ValueError, match=r"X contains NaN.*column 2"):
        fenchel.solve(on_device(np.where(np.eye(90, 8, 2) * np.eye(8)[2], np.nan, X)), y)
    with pytest.raises(ValueError, match=r"'miso' reads single rows.*'auto' takes"):
        fenchel.solve(on_device(X), y, solver="miso")
    with pytest.raises(ValueError, match=r"to_sparse_csr\(\)"):
        tensor.DeviceMatrix(torch.tensor(X).to_sparse_coo())
    with pytest.raises(ValueError, match=r"device 'meta'.*X\.cpu\(\)"):
        fenchel.solve(torch.empty(90, 8, device="meta"), y)
    with pytest.raises(TypeError, match="real numbers"):
        fenchel.solve(torch.tensor(1j * X), y)
    with pytest.raises(ValueError, match="2 dimensions"):
        fenchel.solve(torch.tensor(y), y)
    for offsets, columns in [([0, 2, 1], [0]), ([1, 1, 1], [0]), ([0, 1], [0]), ([0, 1, 1], [-1])]:
        broken = torch.sparse_csr_tensor(offsets, columns, [1.0], (2, 2), check_invariants=False)
        with pytest.raises(ValueError, match="malformed"):
            tensor.DeviceMatrix(broken)
    beyond = torch.sparse_csr_tensor([0, 1, 2], [0, 5], [1.0, 1.0], (2, 2), check_invariants=False)
    with pytest.raises(ValueError, match="malformed"):
        tensor.DeviceMatrix(beyond)
    with pytest.raises(ValueError, match="out of range"):
        fenchel.solve(beyond, [0.0, 1.0])
