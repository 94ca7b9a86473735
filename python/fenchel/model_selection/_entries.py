"""The observed entries of a matrix as a list, of which some can be held out."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from fenchel._arrays import Floats
from fenchel._native import without_duplicates


class Entries(NamedTuple):
    rows: NDArray[Any]
    columns: NDArray[Any]
    values: Floats
    shape: tuple[int, int]

    @classmethod
    def of(cls, A: Any) -> "Entries":
        """Row by row, whatever the format of A. NaN is missing, as is a cell that is not stored."""
        if not sp.issparse(A):
            rows, columns = np.nonzero(~np.isnan(A))
            return cls(rows, columns, A[rows, columns].astype(np.float64), A.shape)
        stored = without_duplicates(A).tocsr().tocoo()
        return cls(stored.row, stored.col, stored.data, A.shape).take(~np.isnan(stored.data))

    def take(self, mask: NDArray[np.bool_]) -> "Entries":
        return Entries(self.rows[mask], self.columns[mask], self.values[mask], self.shape)

    def matrix(self) -> Any:
        return sp.csr_array((self.values, (self.rows, self.columns)), shape=self.shape)

    def split(self, fraction: float, seed: int) -> tuple["Entries", "Entries"]:
        """Those to train on, and that fraction drawn at random. Neither is empty."""
        count = len(self.values)
        if count < 2:
            raise ValueError(
                "X must have at least 2 observed entries, one to fit and one to hold out, but "
                f"with n_samples={self.shape[0]} and n_features={self.shape[1]} it has {count}"
            )
        held = min(max(round(fraction * count), 1), count - 1)
        is_held = np.random.default_rng(seed).permutation(count) < held
        return self.take(~is_held), self.take(is_held)

    def mean_loss(self, loss: str, scores: Floats) -> float:
        if loss == "logistic":
            return float(np.logaddexp(0, np.where(self.values > 0, -scores, scores)).mean())
        return float((np.abs(self.values - scores) ** (2 if loss == "square" else 1)).mean())
