"""A data frame in the form that the core views."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from fenchel._arrays import Floats, bytes_of
from fenchel.columns import Columns

Chunks = list[NDArray[Any]]


class Block(NamedTuple):
    """A column of numbers, a factor, or a run of sparse columns."""

    cells: Any  # the chunks of the numbers or of the codes, or else a CSR matrix
    width: int | None = None  # a factor's number of levels
    levels: NDArray[np.int32] | None = None  # of each code, or -1; None if a code is its level

    def take(self, rows: Any) -> "Block":
        if sp.issparse(self.cells):
            return Block(self.cells[rows])
        if len(self.cells) == 1:
            return self._replace(cells=[self.cells[0][rows]])
        ends = np.cumsum([len(chunk) for chunk in self.cells])
        rows = np.arange(*rows.indices(ends[-1])) if isinstance(rows, slice) else rows
        taken, holders = np.empty(len(rows), self.cells[0].dtype), ends.searchsorted(rows, "right")
        for c in np.unique(holders):
            taken[holders == c] = self.cells[c][rows[holders == c] - ends[c]]
        return self._replace(cells=[taken])


class Frame:
    """Stands for the one-hot matrix of a data frame, and borrows its memory."""

    ndim = 2

    def __init__(self, rows: int, blocks: list[Block], layout: Columns) -> None:
        self.rows, self.layout = rows, layout
        self.blocks = [_aligned(block) for block in blocks]
        self.shape = rows, layout.positions[-1].stop

    def __reduce__(self) -> Any:
        """Through the constructor, since arrays may come off a network at odd addresses."""
        return Frame, (self.rows, self.blocks, self.layout)

    def __getitem__(self, rows: slice | NDArray[np.intp]) -> "Frame":
        count = len(range(self.rows)[rows] if isinstance(rows, slice) else rows)
        return Frame(count, [block.take(rows) for block in self.blocks], self.layout)

    @property
    def nbytes(self) -> int:
        return sum(
            bytes_of(cells) if sp.issparse(cells) else sum(map(bytes_of, cells))
            for cells, _, _ in self.blocks
        )

    def __sizeof__(self) -> int:
        """Which is what Dask counts."""
        return self.nbytes

    @property
    def has_only_numbers(self) -> bool:
        return all(block.width is None and not sp.issparse(block.cells) for block in self.blocks)

    def toarray(self) -> Floats:
        """The one-hot matrix, which is for a few rows or a few columns."""
        matrix = np.zeros(self.shape, order="F")
        first = 0
        for cells, width, levels in self.blocks:
            if sp.issparse(cells):
                width = cells.shape[1]
                matrix[:, first : first + width] = cells.toarray()
            elif width is None:
                np.concatenate(cells, out=matrix[:, first])
            else:
                codes = np.concatenate(cells)
                codes = codes if levels is None else levels[codes]
                matrix[:, first : first + width][np.arange(self.rows), codes] += codes >= 0
            first += width or 1
        return matrix

    def tocsr(self) -> Any:
        """The same, as a sparse array."""
        parts = []
        for cells, width, levels in self.blocks:
            if sp.issparse(cells):
                parts.append(sp.csr_array(cells))
                continue
            values = np.concatenate(cells)
            codes = np.zeros(self.rows, np.int32) if width is None else values
            codes = codes if levels is None else levels[codes]
            values = (values if width is None else codes >= 0).astype(np.float64)
            stored = values, codes.clip(0).astype(np.int32), np.arange(self.rows + 1)
            parts.append(sp.csr_array(stored, shape=(self.rows, width or 1)))
        return sp.hstack(parts, format="csr", dtype=np.float64)


def _aligned(block: Block) -> Block:
    if sp.issparse(block.cells) or all(chunk.flags.aligned for chunk in block.cells):
        return block
    return block._replace(cells=[np.require(chunk, requirements="A") for chunk in block.cells])
