"""Hands any X to the core: as a local array, or through the back end for its kind.

torch and Dask are imported only for one of their own arrays, whose holder already has them.
"""

from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator

from fenchel._arrays import as_local_matrix, is_dask, is_tensor
from fenchel._backends.base import Backend
from fenchel._backends.operator import Operator
from fenchel._checks import require_2d, require_shape
from fenchel._frames.frame import Frame
from fenchel._frames.read import all_numbers, is_frame, read_frame
from fenchel.columns import Columns


def is_dask_frame(X: Any) -> bool:
    return hasattr(type(X), "to_dask_array") and X.ndim == 2


def is_foreign(X: Any) -> bool:
    """Whether X is of a kind that NumPy must not be asked to convert."""
    if type(X) is np.ndarray:
        return False
    return isinstance(X, Backend | LinearOperator) or is_tensor(X) or is_dask(X) or is_dask_frame(X)


def _adapt(X: Any) -> Any:
    """A `Backend`, or for a tensor on the CPU a NumPy or SciPy view of its memory."""
    require_2d(X)
    if is_tensor(X):
        from fenchel._backends.tensor import from_tensor

        return from_tensor(X)
    if is_dask(X):
        from fenchel._backends.cluster import Cluster

        return Cluster(X)
    return X if isinstance(X, Backend) else Operator(X)


def as_matrix(X: Any, fitted: Columns | None = None) -> Any:
    """X itself if the core can view it, a back end if X is not here, or else a converted copy."""
    if is_dask_frame(X):
        from fenchel._backends.partitions import from_dask_frame

        return from_dask_frame(X, fitted)
    require_shape(X)
    if is_frame(X):
        return read_frame(X, fitted)
    if is_foreign(X):
        X = _adapt(X)
    return X if isinstance(X, Backend | Frame) else as_local_matrix(X)


def has_columns(X: Any) -> bool:
    """Whether X is a caller's data frame, here or on a cluster."""
    return type(X) is not np.ndarray and (is_frame(X) or is_dask_frame(X))


def columns_of(X: Any, matrix: Any) -> Columns | None:
    """Of a caller's X, and the matrix that was read from it."""
    layout: Columns | None = matrix.layout if isinstance(matrix, Backend | Frame) else None
    return layout or (all_numbers(X) if has_columns(X) else None)


def as_fitted(X: Any, columns: Columns | None) -> Columns | None:
    """How a model reads X. If its fit had no factors, every column is a number."""
    if columns and columns.has_factors:
        return columns
    return all_numbers(X) if has_columns(X) else None
