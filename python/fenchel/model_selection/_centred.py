"""The products of a weighted and centred X, from blocks of it, so that X is never copied whole."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from fenchel._arrays import Floats
from fenchel._frames.frame import Frame
from fenchel._native import serial_blas, thread_count

_BLOCK = 1 << 16  # entries, which stay in the cache between centring and multiplying
_LEAST_LINES = 1024  # in a block, at which BLAS is near its peak
# Cutting a sparse X costs a pass over it, or over a whole product, so its pieces are few and large.
_PIECE, _MOST_PIECES = 1 << 20, 24
_SPARSE_COST = 8  # of a multiplication by a stored entry, in those of BLAS
# With fewer multiplications, BLAS's idle threads cost the next fit more than they have saved.
_LEAST_THREADED_WORK = 1e9


def blas_for(work: float, n_jobs: int | None) -> Any:
    """A context in which BLAS has its own threads only if they pay, and the caller allows them."""
    is_threaded = work > _LEAST_THREADED_WORK and thread_count(n_jobs) >= thread_count(None)
    return contextlib.nullcontext() if is_threaded else serial_blas


def runs(count: int, step: int) -> Iterator[slice]:
    return (slice(first, min(first + step, count)) for first in range(0, count, step))


def lines_in_block(length: int) -> int:
    return max(_LEAST_LINES, _BLOCK // length)


def _stored_entries(X: Any) -> int:
    if isinstance(X, Frame):
        return sum(block.cells.nnz if sp.issparse(block.cells) else X.rows for block in X.blocks)
    return int(X.size)


class Centred:
    """The matrix A = diag(roots) (X - mean), for roots of the weights. X is in this process.

    Without an intercept the mean is 0. A sparse X stays sparse, and is centred after each product.
    """

    def __init__(self, X: Any, weights: Floats | None, has_intercept: bool) -> None:
        self.shape = n, p = X.shape
        self.is_tall, self.has_intercept = n > p, has_intercept
        entries = _stored_entries(X)
        is_frame = isinstance(X, Frame)
        self._is_sparse = _SPARSE_COST * entries < n * p if is_frame else sp.issparse(X)
        self.product_cost = _SPARSE_COST * entries if self._is_sparse else n * p  # for one vector
        self._pieces = min(1 + entries // _PIECE, _MOST_PIECES)
        # A frame can be cut only by rows.
        self._X = self._converted(X) if is_frame and not self.is_tall else X
        self.weights = np.ones(n) if weights is None else weights
        self.roots = None if weights is None else np.sqrt(weights)
        self.total = float(self.weights.sum())
        self.mean = np.zeros(p)
        for rows, piece in self._row_pieces() if has_intercept else ():
            self.mean += self.weights[rows] @ piece / self.total

    def _converted(self, part: Any) -> Any:
        if isinstance(part, Frame):
            return part.tocsr() if self._is_sparse else part.toarray()
        return sp.csr_array(part, dtype=np.float64) if self._is_sparse else part

    def _row_pieces(self) -> Iterator[tuple[slice, Any]]:
        n, p = self.shape
        step = lines_in_block(p) if self.is_tall else 1 + _BLOCK // p
        step = -(-n // self._pieces) if self._is_sparse else step
        for rows in runs(n, step):
            yield rows, self._converted(self._X if step >= n else self._X[rows])

    def _column_pieces(self) -> Iterator[tuple[slice, Any]]:
        """Dense ones are centred."""
        n, p = self.shape
        for columns in runs(p, -(-p // self._pieces) if self._is_sparse else lines_in_block(n)):
            piece = self._X[:, columns]
            yield columns, self._converted(piece) if self._is_sparse else piece - self.mean[columns]

    def rows_times(self, right: Floats) -> Iterator[tuple[slice, Floats]]:
        """(X - mean) right, a block of rows at a time."""
        right = np.ascontiguousarray(right) if self._is_sparse else right
        shift = self.mean @ right
        for rows, piece in self._row_pieces():
            if not self._is_sparse:
                yield rows, (piece - self.mean) @ right
                continue
            for some in runs(piece.shape[0], lines_in_block(len(shift))):
                product = piece[some] @ right
                product -= shift
                yield slice(rows.start + some.start, rows.start + some.stop), product

    def gram(self, right: Floats | None = None) -> tuple[Floats, Floats]:
        """A' A, and from the same read of X, (X - mean)' right."""
        n, p = self.shape
        right = np.empty((n, 0)) if right is None else right
        total, product = np.zeros((p, p)), np.zeros((p, right.shape[1]))
        for rows, piece in self._row_pieces():
            piece = piece if self._is_sparse else piece - self.mean
            product += piece.T @ right[rows]
            if self._is_sparse:
                total += (piece.T @ (sp.diags_array(self.weights[rows]) @ piece)).toarray()
                continue
            if self.roots is not None:
                piece *= self.roots[rows, None]
            total += piece.T @ piece
        if self._is_sparse:
            total -= np.outer(self.total * self.mean, self.mean)
            product -= np.outer(self.mean, right.sum(axis=0))
        return total, product

    def kernel(self) -> Floats:
        """(X - mean) (X - mean)'."""
        total = np.zeros((self.shape[0],) * 2)
        for _, piece in self._column_pieces():
            total += (piece @ piece.T).toarray() if self._is_sparse else piece @ piece.T
        for _ in range(2 if self._is_sparse and self.has_intercept else 0):
            total = (total - self.weights @ total / self.total).T
        return total

    def weighted(self, kernel: Floats) -> Floats:
        """A A', from `kernel()`."""
        return kernel if self.roots is None else kernel * self.roots * self.roots[:, None]

    def transposed_times(self, right: Floats) -> Floats:
        """(X - mean)' right, for a wide X."""
        product = np.empty((self.shape[1], right.shape[1]))
        for columns, piece in self._column_pieces():
            product[columns] = piece.T @ right
        if self._is_sparse:
            product -= np.outer(self.mean, right.sum(axis=0))
        return product
