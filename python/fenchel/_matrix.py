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


def is_dask_frame(X: Any) -> bool:
    return hasattr(type(X), "to_dask_array")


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


def as_matrix(X: Any) -> Any:
    """X itself if the core can view it, a back end if X is not here, or else a converted copy."""
    require_shape(X)
    if is_foreign(X):
        X = _adapt(X.to_dask_array() if is_dask_frame(X) else X)
    return X if isinstance(X, Backend) else as_local_matrix(X)
