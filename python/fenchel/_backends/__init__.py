"""The kinds of X that are not one local array. Each stands behind the core's risk.

Nothing here imports torch or Dask: whoever holds one of their arrays already has.
"""

import sys
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator

from fenchel._native import call, core, thread_count


class Backend:
    """An X that the core reaches through this object."""

    ndim = 2
    shape: tuple[int, int]

    def keeps(self, values: Any, max_dims: int) -> bool:
        """Whether `run` takes this array of samples as it is, without bringing it here."""
        return False

    def threads(self, n_threads: int | None) -> int | None:
        return thread_count(n_threads)

    def run(self, function: Any, y: Any, keywords: dict[str, Any], *arguments: Any) -> Any:
        """Calls the core's solve, path or certify."""
        return call(function, self, y, keywords, *arguments)

    def predict(self, coef: Any, intercepts: Any, n_threads: int) -> Any:
        return core.predict(self, coef, intercepts, n_threads)


def is_tensor(values: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(values, torch.Tensor)


def is_dask(values: Any) -> bool:
    arrays = sys.modules.get("dask.array")
    return arrays is not None and isinstance(values, arrays.Array)


def is_dask_frame(X: Any) -> bool:
    return hasattr(type(X), "to_dask_array")


def is_foreign(X: Any) -> bool:
    """Whether `adapt` is for X."""
    if type(X) is np.ndarray:
        return False
    return isinstance(X, Backend | LinearOperator) or is_tensor(X) or is_dask(X) or is_dask_frame(X)


def adapt(X: Any) -> Any:
    """A `Backend`, or for a tensor on the CPU a NumPy or SciPy view of its memory."""
    if isinstance(X, Backend):
        return X
    if is_dask_frame(X):
        X = X.to_dask_array()
    if X.ndim != 2:
        raise ValueError(
            f"X must have 2 dimensions, samples by features, but its shape is {tuple(X.shape)}"
        )
    if is_tensor(X):
        from fenchel._backends.tensor import from_tensor

        return from_tensor(X)
    if is_dask(X):
        from fenchel._backends.cluster import Cluster

        return Cluster(X)
    from fenchel._backends.operator import Operator

    return Operator(X)
