"""A torch tensor: viewed in place on the CPU, and otherwise used on its device."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, cast

import numpy as np
import scipy.sparse as sp
import torch
from numpy.typing import NDArray

from fenchel._arrays import Floats, on_host
from fenchel._backends.base import Backend

# Of a block that is widened to float64: large enough to hide the launches of its kernels.
BLOCK_ENTRIES = 2**24


def from_tensor(X: torch.Tensor) -> Any:
    if X.is_complex():
        raise TypeError(f"X must hold real numbers, but its dtype is {X.dtype}")
    if X.layout != torch.strided and X.dense_dim() > 0:
        raise ValueError("X is a hybrid sparse tensor: pass X.to_dense().to_sparse_csr()")
    if X.device.type == "cpu":
        with _own_modes(X):
            return _view(X.detach())
    if X.device.type != "cuda":
        raise ValueError(
            f"X is on the device '{X.device}', but a certificate needs the float64 of the CPU or "
            "of CUDA: pass X.cpu()"
        )
    return DeviceMatrix(X)


@contextmanager
def _own_modes(X: torch.Tensor) -> Iterator[None]:
    """Sets the caller's modes aside. A sparse tensor opens only in the mode that it was made in,
    and autocast would leave a curvature matrix three digits."""
    with torch.inference_mode(X.is_inference()), torch.autocast(X.device.type, enabled=False):
        yield


def _in_own_modes[Method: Callable[..., Any]](method: Method) -> Method:
    @functools.wraps(method)
    def wrapped(self: "DeviceMatrix", *arguments: Any) -> Any:
        with _own_modes(self._X):
            return method(self, *arguments)

    return cast(Method, wrapped)


def _view(X: torch.Tensor) -> Any:
    if X.layout == torch.strided:
        return on_host(X)
    if X.layout == torch.sparse_csc:
        matrix, parts = sp.csc_array(X.shape), (X.values(), X.row_indices(), X.ccol_indices())
    else:
        X = (X if X.layout == torch.sparse_csr else X.to_sparse_coo()).to_sparse_csr()
        matrix, parts = sp.csr_array(X.shape), (X.values(), X.col_indices(), X.crow_indices())
    # SciPy's constructor would narrow the indices, which is a copy.
    matrix.data, matrix.indices, matrix.indptr = map(on_host, parts)
    return matrix


class DeviceMatrix(Backend):
    """Only vectors and curvature matrices leave the device. Sums are in float64."""

    backend = "device"

    def __init__(self, X: torch.Tensor) -> None:
        if X.layout not in (torch.strided, torch.sparse_csr):
            raise ValueError(
                f"X has the layout {X.layout}, but on a device it has to be dense or CSR: pass "
                "X.to_sparse_csr()"
            )
        self._is_sparse = X.layout == torch.sparse_csr
        n, p = self.shape = (X.shape[0], X.shape[1])
        self.entries, self.entry_bytes = n * p, X.element_size()
        with _own_modes(X):
            is_float8 = X.is_floating_point() and X.element_size() == 1  # which few kernels take
            self._X = X.detach().bfloat16() if is_float8 else X.detach()
            if self._is_sparse:
                self._read_structure()

    def _read_structure(self) -> None:
        """torch's kernels trust a CSR tensor. Its own check refuses unsorted columns, and on CUDA
        by an assertion after which the device is of no more use."""
        X, (n, p) = self._X, self.shape
        offsets, columns = on_host(X.crow_indices()), X.col_indices()
        self._offsets, self.entries = offsets, len(X.values())
        self.entry_bytes = X.element_size() + columns.element_size()
        has_ends = len(offsets) == n + 1 and offsets[0] == 0 and offsets[-1] == len(columns)
        if not has_ends or len(columns) != self.entries or (offsets[1:] < offsets[:-1]).any():
            raise ValueError(
                "sparse X is malformed: its crow_indices must rise from 0 to its number of values"
            )
        if len(columns) and not (int(columns.min()) >= 0 and int(columns.max()) < p):
            raise ValueError("sparse X is malformed: it has a column index out of range")
        if any(_stores_a_cell_twice(block) for _, block in self._blocks()):
            self._X = _added_up(X)
            self._read_structure()

    @_in_own_modes
    def apply(self, w: Floats) -> Floats:
        coef = self._send(w)
        return _fetch(torch.cat([block @ coef for _, block in self._blocks()]))

    @_in_own_modes
    def apply_transposed(self, u: Floats) -> Floats:
        duals = self._send(u)
        total = duals.new_zeros(u.shape[1], self.shape[1])
        for rows, block in self._blocks():
            if self._is_sparse:  # torch's own product would sort the block by its columns
                owners, columns, values = _row_indices(block), block.col_indices(), block.values()
                for sums, dual in zip(total, duals[rows].mT, strict=True):
                    sums.index_add_(0, columns, dual.index_select(0, owners).mul_(values))
            else:
                total += duals[rows].mT @ block
        return _fetch(total.mT)

    @_in_own_modes
    def moments(self, weights: Floats) -> Floats:
        """The columns' means over their variances, which are summed about the means."""
        s = self._send(weights)
        mean = self._send(self.apply_transposed(weights[:, None])[:, 0])
        variance, covered = torch.zeros_like(mean), torch.zeros_like(mean)
        for rows, block in self._blocks():
            if self._is_sparse:
                columns, each = block.col_indices(), s[rows][_row_indices(block)]
                variance.index_add_(0, columns, each * (block.values() - mean[columns]) ** 2)
                covered.index_add_(0, columns, each)
            else:
                variance += s[rows] @ (block - mean).square_()
        if self._is_sparse:
            absent = 1 - covered
            variance += torch.where(absent > 1e-10, absent * mean**2, 0)
        variance = torch.where(variance <= 1e-26 * mean**2, 0, variance)  # a constant's rounding
        return _fetch(torch.stack([mean, variance]))

    @_in_own_modes
    def row_norms(self, metric: Floats, centre: Floats) -> Floats:
        """For each row, the sum of metric (x - centre)²."""
        m, c = self._send(metric), self._send(centre)
        norms = m.new_full(self.shape[:1], float(metric @ centre**2))
        for rows, block in self._blocks():
            if self._is_sparse:
                columns, x = block.col_indices(), block.values()
                terms = m[columns] * x * (x - 2 * c[columns])
                norms[rows].index_add_(0, _row_indices(block), terms)
            else:
                norms[rows] = (block - c).square_() @ m
        return _fetch(norms.clamp_(min=0))

    @_in_own_modes
    def row_products(
        self,
        rows: NDArray[np.int32],
        weights: Floats,
        columns: NDArray[np.int32],
        mean: Floats,
        inverse: Floats,
        in_floats: bool,
    ) -> Floats:
        """The sum over the rows of weight v v', for v = [(x[columns] - mean) inverse, 1]."""
        chosen, roots = self._send(columns).long(), self._send(weights).sqrt()
        centre, scale, size = self._send(mean), self._send(inverse), len(columns) + 1
        sums = roots.new_zeros(size, size)
        height = max(1, BLOCK_ENTRIES // max(size, self.entries // self.shape[0]))
        parts = zip(self._send(rows).long().split(height), roots.split(height), strict=True)
        for some, root in parts:
            panel = roots.new_ones(len(some), size)
            panel[:, :-1] = (self._gather(some, chosen) - centre) * scale
            panel *= root[:, None]
            panel = panel.float() if in_floats else panel
            sums += panel.mT @ panel
        return _fetch(sums)

    def _send(self, array: NDArray[Any]) -> torch.Tensor:
        return torch.from_numpy(array).to(self._X.device)

    def _blocks(self) -> Iterator[tuple[slice, torch.Tensor]]:
        """Runs of rows in float64. They may be views of X."""
        X, n = self._X, self.shape[0]
        height = max(1, BLOCK_ENTRIES * n // max(self.entries, 1))
        for first, end in pairwise([*range(0, n, height), n]):
            if self._is_sparse:
                entries = slice(int(self._offsets[first]), int(self._offsets[end]))
                block = torch.sparse_csr_tensor(
                    X.crow_indices()[first : end + 1] - entries.start,
                    X.col_indices()[entries],
                    X.values()[entries].double(),
                    (end - first, self.shape[1]),
                    device=X.device,
                    check_invariants=False,
                )
            else:
                block = X[first:end].double()
            yield slice(first, end), block

    def _gather(self, rows: torch.Tensor, columns: torch.Tensor) -> torch.Tensor:
        """X[rows, columns], dense and in float64."""
        X = self._X
        if not self._is_sparse:
            some = X[rows] if len(columns) == self.shape[1] else X[rows[:, None], columns]
            return some.double()
        starts = X.crow_indices()[rows].long()
        counts = X.crow_indices()[rows + 1] - starts
        owners = torch.repeat_interleave(counts)
        entries = torch.arange(len(owners), device=X.device)
        entries += (starts - counts.cumsum(0) + counts)[owners]
        places = columns.new_full(self.shape[1:], len(columns))  # the others share a last one
        places[columns] = torch.arange(len(columns), device=X.device)
        dense = torch.zeros(len(rows), len(columns) + 1, dtype=torch.float64, device=X.device)
        dense[owners, places[X.col_indices()[entries]]] = X.values()[entries].double()
        return dense[:, :-1]


def _fetch(values: torch.Tensor) -> Floats:
    return values.contiguous().cpu().numpy()


def _row_indices(block: torch.Tensor) -> torch.Tensor:
    return torch.repeat_interleave(block.crow_indices().diff())


def _stores_a_cell_twice(block: torch.Tensor) -> bool:
    cells = _row_indices(block).long() * block.shape[1] + block.col_indices()
    return not bool((cells.diff() > 0).all()) and len(cells.unique()) < len(cells)


def _added_up(X: torch.Tensor) -> torch.Tensor:
    cells = torch.stack([_row_indices(X), X.col_indices()]).long()
    listed = torch.sparse_coo_tensor(cells, X.values().double(), X.shape, check_invariants=False)
    return listed.coalesce().to_sparse_csr()
