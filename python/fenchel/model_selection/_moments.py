"""Least-squares folds from second moments, so that all the paths on a tall X share one read of it.

A least-squares problem depends on its rows only through their means and covariance. A factor of
that covariance therefore stands in for them, and has no more rows than X has columns.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from fenchel._arrays import Floats
from fenchel._data import Data
from fenchel._frames.frame import Frame
from fenchel._native import serial_blas
from fenchel._path import path
from fenchel.model_selection._folds import Fold
from fenchel.results import PathResult

_BLOCK = 1 << 16  # entries, which stay in the cache between centring and multiplying
_ROUNDING = 16 * np.finfo(np.float64).eps  # of a covariance, relative to the two deviations


class Moments(NamedTuple):
    """The weighted mean and covariance of some rows of [X, y]."""

    mean: Floats
    covariance: Floats

    def path(self, **keywords: Any) -> PathResult:
        """`path` on the rows that these moments describe."""
        has_intercept = keywords["fit_intercept"]
        deviations = np.sqrt(np.diag(self.covariance))
        units = np.where(deviations > 0, deviations, 1)
        with serial_blas:
            factor, pivots, rank, _ = lapack.dpstrf(self.covariance / units / units[:, None])
        rows = np.zeros((rank + 1, len(units)), order="F")
        rows[:rank, pivots - 1] = np.triu(factor[:rank])
        rows *= units
        if not has_intercept:
            rows[rank] = self.mean
        rows *= np.sqrt(len(rows))
        # So small a path gains nothing from threads, and a callback would queue for the GIL.
        keywords |= {
            "fit_intercept": False,
            "sample_weight": None,
            "n_threads": 1,
            "callback": None,
        }
        fits = path(rows[:, :-1], rows[:, -1], **keywords)
        if not has_intercept:
            return fits
        return replace(fits, intercept=self.mean[-1] - fits.sparse_coef @ self.mean[:-1])

    def are_precise_for(self, fits: PathResult, tol: float) -> bool:
        """Whether rounding in the moments moves the objective by less than tol.

        It does so by the square of a prediction's size, and an l1 penalty bounds that: no model
        as good as these has a norm above objective / lambd.
        """
        deviations = np.sqrt(np.diag(self.covariance))
        sizes = deviations[:-1].max() * fits.objective / fits.lambds + deviations[-1]
        return bool((_ROUNDING * sizes**2 <= tol * fits.objective).all())

    def mean_squared_errors(self, fits: PathResult) -> Floats:
        directions = np.column_stack([fits.coef, np.full(len(fits), -1.0)])
        with serial_blas:
            spread = np.einsum("lj,lj->l", directions @ self.covariance, directions)
        errors: Floats = np.maximum(spread, 0) + (directions @ self.mean + fits.intercept) ** 2
        return errors


def _dense(rows: Any) -> Any:
    return rows.toarray() if isinstance(rows, Frame) else rows


def _products(data: Data, rows: NDArray[np.intp], weights: Any, origin: Floats) -> Floats:
    """The weighted sum of a a' over the rows a of [[X, y] - origin, 1]."""
    width = len(origin) + 1
    total = np.zeros((width, width))
    step = max(256, _BLOCK // width)
    buffer = np.empty((step, width))
    for first in range(0, len(rows), step):
        some = rows[first : first + step]
        block = buffer[: len(some)]
        is_run = (np.diff(some) == 1).all()
        X = _dense(data.X[some[0] : some[-1] + 1] if is_run else data.X[some])
        np.subtract(X, origin[:-1], out=block[:, :-2])
        block[:, -2], block[:, -1] = data.y[some] - origin[-1], 1
        if weights is not None:
            block *= np.sqrt(weights[some])[:, None]
        total += block.T @ block
    return total


def _moments(products: Floats, origin: Floats) -> Moments:
    mean = products[-1, :-1] / products[-1, -1]
    return Moments(origin + mean, products[:-1, :-1] / products[-1, -1] - np.outer(mean, mean))


class FoldMoments(NamedTuple):
    """The moments of all the rows, and of each fold's two parts."""

    whole: Moments
    train: list[Moments]
    test: list[Moments]


def _is_partition(folds: list[Fold], n: int) -> bool:
    """Whether each row is tested in one fold, and trained on once in each of the others."""
    tested = np.bincount(np.concatenate([fold.test for fold in folds]), minlength=n)
    return bool((tested == 1).all()) and all(
        fold.counts.max() == 1
        and np.count_nonzero(fold.counts) + len(fold.test) == n
        and not fold.counts[fold.test].any()
        for fold in folds
    )


def fold_moments(data: Data, folds: list[Fold]) -> FoldMoments | None:
    """None where they would save no time, take much memory, or lose many digits."""
    X, (n, p) = data.X, data.X.shape
    needed = 8 * (4 * len(folds) + 8) * (p + 2) ** 2
    is_dense = isinstance(X, np.ndarray) or (isinstance(X, Frame) and X.has_only_numbers)
    if not is_dense or n < 2 * p or needed > max(32 << 20, X.nbytes // 6):
        return None
    # Whatever is not finite sends the fit back to X, where the core names the cause.
    with np.errstate(all="ignore"), serial_blas:
        sample = slice(None, None, 1 + n // 200)
        origin = np.median(np.column_stack([_dense(X[sample]), data.y[sample]]), axis=0)
        test = [_products(data, fold.test, data.weights, origin) for fold in folds]
        if _is_partition(folds, n):
            whole = np.sum(test, axis=0)
            train = [np.sum(test[:f] + test[f + 1 :], axis=0) for f in range(len(folds))]
        else:
            whole = _products(data, np.arange(n), data.weights, origin)
            train = [
                _products(
                    data, fold.counts.nonzero()[0], data.weighted_by(fold.counts).weights, origin
                )
                for fold in folds
            ]
        parts = [_moments(products, origin) for products in (whole, *train, *test)]
        for index, (mean, covariance) in enumerate(parts):
            # Far from the origin a variance cancels. In a test part, the bias then dwarfs it.
            cancels = (mean - origin) ** 2 > 10 * np.diag(covariance)
            if not np.isfinite(covariance).all() or (index <= len(folds) and cancels.any()):
                return None
    return FoldMoments(parts[0], parts[1 : 1 + len(folds)], parts[1 + len(folds) :])
