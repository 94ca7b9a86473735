"""Least squares with or without a ridge, from S + alpha I, where S is the smaller of A' A and
A A'. The residual of that system proves the gap."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from fenchel._arrays import Floats
from fenchel.model_selection._centred import Centred

# An objective of 0 has no relative gap. As in the core, this share of the baseline's stands for it.
EXACT_FIT = 1e-6
_EPSILON = float(np.finfo(np.float64).eps)


def _norms(columns: Floats) -> Floats:
    norms: Floats = np.sqrt(np.einsum("jk,jk->k", columns, columns))
    return norms


class RidgeFit(NamedTuple):
    """Each target's model, and what the decomposition proves under the worst case of rounding."""

    coef: Floats
    intercept: Floats
    objectives: Floats  # lower bounds, or what stands for them in an exact fit
    gaps: Floats
    is_proven: NDArray[np.bool_]  # to `tol`, and the coefficients to a tenth of its root
    method: str


class NormalEquations:
    """Minimises sum_i s_i (y_i - z_i)² + alpha ‖w‖² at any of the alphas. Y is (n, k)."""

    _least = 0.0  # S's smallest eigenvalue, once that is known

    def __init__(self, A: Centred, Y: Floats, alphas: Floats) -> None:
        self._A, self._alphas = A, alphas
        self._centre = A.weights @ Y / A.total * A.has_intercept
        self._Y = Y - self._centre
        self._roots = np.sqrt(A.weights)[:, None]
        if A.is_tall:
            weighted = self._Y if A.roots is None else A.weights[:, None] * self._Y
            self._square, self._right = A.gram(weighted)
        else:
            self._set_up_kernel()
        if not np.isfinite(self._square.trace() + self._right.sum()):
            raise FloatingPointError("the products of X and y are not finite")

    def _set_up_kernel(self) -> None:
        A = self._A
        kernel = A.kernel()
        self._weightless = np.flatnonzero(A.weights == 0)
        self._to_weightless = kernel[self._weightless] * self._roots.T
        self._square = A.weighted(kernel)
        self._right = self._Y if A.roots is None else self._roots * self._Y
        # Centring leaves an eigenvalue of 0, whose 1 / alpha would swamp the others. This lifts it.
        self._lift = A.has_intercept * float(np.trace(self._square)) / len(kernel)
        self._square += self._lift / A.total * self._roots * self._roots.T

    def singular_values(self) -> Floats:
        """Of A, descending. They come from their squares, so those under 1e-8 of the first are
        noise."""
        squares = np.linalg.eigvalsh(self._square)
        self._least = float(squares[0])
        if not self._A.is_tall and self._A.has_intercept:
            squares[np.abs(squares - self._lift).argmin()] = 0
        values: Floats = np.sqrt(np.maximum(np.sort(squares)[::-1], 0))
        return values

    def _factor(self, a: int) -> Floats | None:
        """The lower Cholesky factor, unless rounding has left none."""
        shifted = self._square.copy().T
        shifted.flat[:: len(shifted) + 1] += self._alphas[a]
        factor, failed = lapack.dpotrf(shifted, lower=True, overwrite_a=True)
        return None if failed else factor

    def _method(self) -> str:
        return "cholesky"

    def _solve(self, chosen: NDArray[Any]) -> Floats:
        """(S + alpha I)⁻¹ times the right side, each target at the alpha with its chosen index."""
        solution = np.empty_like(self._right)
        for a in np.unique(chosen):
            right = self._right[:, chosen == a]
            solution[:, chosen == a] = lapack.dpotrs(self._factor(a), right, lower=True)[0]
        return solution

    def model(self, chosen: NDArray[Any], tol: float) -> RidgeFit:
        """The fit to all the rows, for each target's index of an alpha."""
        A, alphas = self._A, self._alphas[chosen]
        solution = self._solve(chosen)
        coef = solution if A.is_tall else A.transposed_times(self._roots * solution)
        # A sum of products is off by at most this times the norms of its uncentred factors.
        rounding = 8 * sum(A.shape) * _EPSILON
        X_size = math.sqrt(abs(self._square.trace()) + A.total * A.mean @ A.mean)
        spreads = np.einsum("i,ik,ik->k", A.weights, self._Y, self._Y)
        y_sizes, coef_sizes = np.sqrt(spreads + A.total * self._centre**2), _norms(coef)
        in_scores = rounding * (X_size * coef_sizes + y_sizes)
        errors = _norms(self._right - self._square @ solution - alphas * solution)
        products = np.einsum("jk,jk->k", self._right, solution)
        # The least of the objective, in any direction that the rows span.
        curvatures = alphas + max(self._least - rounding * X_size**2, 0)
        if A.is_tall:  # the errors are half the gradient
            distances = (errors + X_size * in_scores) / np.sqrt(curvatures)
            objectives = spreads - products
        else:  # they are those of the dual solution, and their square is the duality gap
            of_lift = self._lift * np.abs(self._roots[:, 0] @ solution) / math.sqrt(A.total)
            distances = errors + of_lift + rounding * (X_size**2 + alphas) * _norms(solution)
            objectives = alphas * products
        distances += in_scores
        gaps = distances**2
        objectives -= 2 * distances * y_sizes
        objectives = np.maximum(objectives, EXACT_FIT * spreads * (alphas == 0))
        is_proven = (gaps < tol * objectives) & (100 * gaps < tol * curvatures * coef_sizes**2)
        intercept = self._centre - A.mean @ coef
        return RidgeFit(coef, intercept, objectives, gaps, is_proven, self._method())
