"""A ridge's exact leave-one-out errors at many strengths, for many targets (Rifkin and Lippert
2007). They follow from the inverse of S + alpha I, where S is the smaller of A' A and A A'."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from fenchel._arrays import Floats
from fenchel.model_selection._centred import Centred, lines_in_block, runs
from fenchel.model_selection._normal_equations import NormalEquations

_EIGEN_COST = 16  # of the eigenvectors, in inverted Cholesky factors
# Rounding moves each eigenvalue by 1e-16 of the largest. Beyond this ratio the errors would lose
# digits, which a Cholesky factor keeps if the cause is columns in different units.
_WORST_CONDITION = 1e9
_COLUMNS = 512  # of one product, over alphas and targets together


class _Inverses(NamedTuple):
    """For each of some alphas, (S + alpha I)⁻¹ is basis diag(one row of diagonals) basis'."""

    alphas: slice
    basis: Floats
    diagonals: Floats


class LeaveOneOut(NormalEquations):
    """Minimises sum_i s_i (y_i - z_i)² + alpha ‖w‖² without each row in turn. Y is (n, k)."""

    def __init__(self, A: Centred, Y: Floats, alphas: Floats) -> None:
        super().__init__(A, Y, alphas)
        self._spectrum = self._decompose() if self._pays_to_decompose() else None

    def _pays_to_decompose(self) -> bool:
        """Whether eigenvectors, which serve every alpha, cost less than a factor for each."""
        A, side = self._A, len(self._square)
        products = 2 * (A.is_tall * A.product_cost + self._right.size) / side**2
        return bool(len(self._alphas) * (1 + products) > _EIGEN_COST + products)

    def _decompose(self) -> _Inverses | None:
        inverses = self._eigen_inverses()
        extremes = inverses.diagonals[:, [0, -1]]
        return inverses if (extremes[:, 0] < _WORST_CONDITION * extremes[:, 1]).all() else None

    def _eigen_inverses(self) -> _Inverses:
        values, vectors = np.linalg.eigh(self._square)
        self._least = float(values[0])
        diagonals = 1 / (np.maximum(values, 0) + self._alphas[:, None])
        return _Inverses(slice(0, len(diagonals)), vectors, diagonals)

    def _inverses(self) -> Iterator[_Inverses]:
        for a in range(len(self._alphas)):
            factor = None if self._spectrum else self._factor(a)
            if factor is None:
                self._spectrum = spectrum = self._spectrum or self._eigen_inverses()
                yield _Inverses(slice(a, None), spectrum.basis, spectrum.diagonals[a:])
                return
            inverse = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
            yield _Inverses(slice(a, a + 1), inverse.T, np.ones((1, len(inverse))))

    def _blocks(self) -> Iterator[tuple[tuple[slice, slice, slice], Floats, Floats]]:
        """Yields places in an array of shape (rows, alphas, targets), and two arrays: the errors
        there are the first, times the second along its first two axes."""
        A, k, side = self._A, self._Y.shape[1], len(self._square)
        for alphas, basis, diagonals in self._inverses():
            rotated, step = basis.T @ self._right, max(1, _COLUMNS // len(diagonals))
            for rows, Z in self._rows_in(basis):
                inflation = self._inflation(np.square(Z) @ diagonals.T, rows, alphas)
                for targets in runs(k, step):
                    shrunk = diagonals.T[:, :, None] * rotated[:, None, targets]
                    errors = (Z @ shrunk.reshape(side, -1)).reshape(len(Z), *shrunk.shape[1:])
                    if A.is_tall:
                        np.subtract(self._Y[rows, None, targets], errors, out=errors)
                    yield (rows, alphas, targets), errors, inflation

    def _rows_in(self, basis: Floats) -> Iterator[tuple[slice, Floats]]:
        if self._A.is_tall:
            return self._A.rows_times(basis)
        return ((rows, basis[rows]) for rows in runs(len(basis), lines_in_block(len(basis))))

    def _inflation(self, diagonal: Floats, rows: slice, alphas: slice) -> Floats:
        """1 over 1 less the leverage; for a kernel, that in the units of the dual solution."""
        A = self._A
        weights = A.weights[rows, None]
        of_intercept = A.has_intercept / A.total * weights
        if A.is_tall:
            left = 1 - weights * diagonal - of_intercept
        else:
            left = diagonal - of_intercept / (self._lift + self._alphas[alphas])
            left *= self._roots[rows]
        # Nothing is left of a row without weight in a kernel, or of the only row that has any.
        inflation: Floats = np.divide(1, left, out=np.zeros_like(left), where=left > 0)
        return inflation

    def mean_squares(self, is_per_target: bool) -> Floats:
        """The weighted squared errors over the number of rows, of shape (alphas, targets). Unless
        each target's is wanted, there may be one column with their mean."""
        n, k = self._Y.shape
        if self._spectrum and not is_per_target and k > 1.5 * len(self._square):
            pooled: Floats = self._pooled_squares(self._spectrum)[:, None] / (n * k)
            return pooled
        sums = np.zeros((len(self._alphas), k))
        for (rows, alphas, targets), errors, inflation in self._blocks():
            weights = self._A.weights[rows, None] * inflation**2
            sums[alphas, targets] += np.einsum("iak,ia->ak", np.square(errors, out=errors), weights)
        sums /= n
        return sums

    def _pooled_squares(self, spectrum: _Inverses) -> Floats:
        """Summed over the targets, an alpha's cost no longer depends on their number.

        Each alpha's errors are a change from those of the closest fit, so that nothing cancels.
        """
        alphas, basis, diagonals = spectrum
        closest = diagonals.max(axis=0) * self._A.is_tall
        rotated = basis.T @ self._right
        products, sums = rotated @ rotated.T, np.zeros(len(diagonals))
        for rows, Z in self._rows_in(basis):
            changes = closest - diagonals
            squares = np.column_stack(
                [np.vecdot(part @ products, part) for part in (Z * change for change in changes)]
            )
            if self._A.is_tall:
                errors = self._Y[rows] - (Z * closest) @ rotated
                squares += (
                    2 * (Z * (errors @ rotated.T)) @ changes.T + np.vecdot(errors, errors)[:, None]
                )
            inflation = self._inflation(np.square(Z) @ diagonals.T, rows, alphas)
            sums += self._A.weights[rows] @ (squares * inflation**2)
        return sums

    def errors(self) -> Floats:
        """Each target less its prediction, of shape (rows, alphas, targets)."""
        n, k = self._Y.shape
        table = np.empty((n, len(self._alphas), k))
        for place, errors, inflation in self._blocks():
            table[place] = errors * inflation[:, :, None]
        if not self._A.is_tall and len(rows := self._weightless):
            for a in range(len(self._alphas)):
                table[rows, a] = self._Y[rows] - self._to_weightless @ self._solve(np.full(k, a))
        return table

    def _solve(self, chosen: NDArray[Any]) -> Floats:
        if self._spectrum:
            _, basis, diagonals = self._spectrum
            solution: Floats = basis @ (diagonals[chosen].T * (basis.T @ self._right))
            return solution
        return super()._solve(chosen)

    def _method(self) -> str:
        return "eigen" if self._spectrum else super()._method()
