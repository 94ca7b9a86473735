"""A SciPy LinearOperator, which the core knows by its two products alone."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fenchel._arrays import Floats
from fenchel._backends.base import Backend


class Operator(Backend):
    backend = "operator"

    def __init__(self, X: Any) -> None:
        self._X = X
        self.shape = (int(X.shape[0]), int(X.shape[1]))

    def apply(self, w: Floats) -> Floats:
        return _by_columns(self._X.matvec, w)

    def apply_transposed(self, u: Floats) -> Floats:
        try:
            return _by_columns(self._X.rmatvec, u)
        except NotImplementedError as error:
            raise TypeError(
                "a fit needs products with the transpose of X: give the LinearOperator an rmatvec"
            ) from error


def _by_columns(product: Callable[[Floats], Any], columns: Floats) -> Floats:
    """A vector at a time: matmat hands a matvec columns of shape (n, 1), which few expect."""
    # Copied at once, since an operator may write each product into the same buffer.
    results = [np.array(product(np.ascontiguousarray(column))) for column in columns.T]
    if results[0].dtype != np.float64:
        raise TypeError(
            f"a product with the operator X has dtype {results[0].dtype}, but a certificate needs "
            "it real, and computed in float64"
        )
    return results[0] if len(results) == 1 else np.column_stack(results)
