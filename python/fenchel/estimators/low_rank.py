"""The generalised low-rank model of the LEMO paper, section 3.2."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from fenchel._arrays import Floats
from fenchel._backends.base import Backend
from fenchel._checks import count, fraction, non_negative, one_of, seed, switch
from fenchel._data import check_columns, read_numbers, with_names
from fenchel._native import call, core, thread_count
from fenchel._progress import Bar
from fenchel._warnings import warn
from fenchel.estimators._base import parameters

_LOOKUP_BLOCK = 1 << 16  # numbers gathered from each factor at a time, to stay in the cache


def _read_entries(X: Any) -> Any:
    if np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    entries = read_numbers(X)
    if isinstance(entries, Backend):
        raise TypeError(
            "a low-rank model needs X in this process's memory: not an operator, a Dask array or "
            "a tensor on another device"
        )
    return entries


def _positions(name: str, values: Any) -> NDArray[np.intp]:
    array = np.asarray(values)
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"{name} must hold integers, but its dtype is {array.dtype}")
    return array.astype(np.intp, casting="same_kind" if array.size else "unsafe", copy=False)


@parameters
class LowRankModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Approximates a matrix A with missing entries by a product X Y, which minimises

        sum over observed (i, j) of loss(A[i, j], (X Y)[i, j]) + r_x(X) + r_y(Y)

    with r_x(X) = lambda_x ((1 - alpha_x) ‖X‖² / 2 + alpha_x ‖X‖₁), and r_y alike. NaN marks a
    missing entry. In a sparse matrix the stored entries are the observed ones, zeros included.

    Parameters
    ----------
    rank : the columns of X, and the rows of Y
    loss : "square" (a - z)², "absolute" |a - z|, or "logistic" log(1 + exp(-a z))
        The logistic loss takes entries of -1 and 1, or of 0 and 1.
    lambda_x, alpha_x, lambda_y, alpha_y : each factor's penalty, and the share of l1 in it
    nonnegative : whether both factors are kept at or above 0
    max_iters : a limit on the sweeps, each of which updates both factors
    tol : the share of the objective that may be left to gain
    certify : whether to prove the gap tightly, which takes min(m, n)² of memory
        "auto" does where that pays. False computes no gap at all.
    warm_start : start from the last fit, if the shapes agree
    n_jobs : threads; None is every usable core
    random_state : seeds the starting point; None is 0
    verbose : show the objective after each sweep

    Attributes
    ----------
    X_, Y_ : the factors, of shapes (m, rank) and (rank, n)
    objective_ : their objective
    history_ : the objective at the start and after each sweep; it never rises
    n_iter_ : the sweeps
    dual_gap_, relative_gap_ : a proven bound on how far `objective_` is above the least objective
        of any rank, and its share of `objective_`. None unless both penalties are ridges, and
        the signs are free.
    estimated_gap_ : the same from an estimated spectral norm, so not a proof
    """

    rank: int = 10
    loss: str = "square"
    lambda_x: float = 1.0
    alpha_x: float = 0.0
    lambda_y: float = 1.0
    alpha_y: float = 0.0
    _: KW_ONLY
    nonnegative: bool = False
    max_iters: int = 1000
    tol: float = 1e-6
    certify: bool | str = "auto"
    warm_start: bool = False
    n_jobs: int | None = None
    random_state: Any = None
    verbose: bool = False

    def _problem(self) -> dict[str, Any]:
        return {
            "rank": count("rank", self.rank),
            "loss": str(self.loss),
            "lambda_x": non_negative("lambda_x", self.lambda_x),
            "alpha_x": fraction("alpha_x", self.alpha_x),
            "lambda_y": non_negative("lambda_y", self.lambda_y),
            "alpha_y": fraction("alpha_y", self.alpha_y),
            "nonnegative": switch("nonnegative", self.nonnegative),
            "n_threads": thread_count(self.n_jobs, "n_jobs"),
        }

    def _start(self, shape: tuple[int, int]) -> dict[str, Floats]:
        if not switch("warm_start", self.warm_start) or not hasattr(self, "X_"):
            return {}
        m, n = shape
        fits = self.X_.shape == (m, self.rank) and self.Y_.shape == (self.rank, n)
        if self.nonnegative and min(self.X_.min(), self.Y_.min()) < 0:
            return {}
        return {"init_x": self.X_, "init_y": self.Y_} if fits else {}

    def _warn_of_ending(self) -> None:
        message = (
            f"The fit stopped at max_iters={self.max_iters}, before the objective had settled to "
            f"tol={self.tol:g}."
        )
        if (self.lambda_x == 0) != (self.lambda_y == 0):
            message += " There is no minimum: an unpenalised factor can grow as the other shrinks."
        warn(message, ConvergenceWarning)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit both factors to the observed entries of X, which is left unchanged."""
        certify = one_of("certify", self.certify, ("auto", True, False))
        keywords = self._problem() | {
            "max_iters": count("max_iters", self.max_iters),
            "tol": non_negative("tol", self.tol),
            "certify": None if certify == "auto" else bool(certify),
            "random_state": seed(self.random_state),
        }
        entries = _read_entries(X)
        with Bar(self.verbose) as bar:
            keywords["callback"] = bar.step if bar.is_seen else None
            fields = call(core.fit_low_rank, entries, keywords | self._start(entries.shape))
        if not fields["converged"]:
            self._warn_of_ending()
        check_columns(self, with_names(X, entries), reset=True)
        self.X_: Floats = fields["x"]
        self.Y_: Floats = fields["y"]
        self.history_: Floats = fields["history"]
        self.objective_ = float(self.history_[-1])
        self.n_iter_ = len(self.history_) - 1
        self.dual_gap_: float | None = fields.get("gap")
        self.estimated_gap_: float | None = fields.get("estimated_gap")
        has_share = self.dual_gap_ is not None and self.objective_ > 0
        self.relative_gap_ = fields["gap"] / self.objective_ if has_share else self.dual_gap_
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        """Fit, and return a copy of `X_`."""
        return self.fit(X).X_.copy()

    def transform(self, X: Any) -> Floats:
        """The best factor for each row, given `Y_`. A row with nothing observed gets zeros."""
        check_is_fitted(self)
        entries = _read_entries(X)
        check_columns(self, with_names(X, entries), reset=False)
        problem = self._problem() | {"rank": len(self.Y_)}
        factors: Floats = call(core.embed_rows, entries, self.Y_, problem)
        return factors

    def inverse_transform(self, X: Any) -> Floats:
        """The whole rows X `Y_` of these factors. Under the logistic loss they are log-odds."""
        check_is_fitted(self)
        factors: Floats = check_array(X, dtype=np.float64, input_name="X")
        if factors.shape[1] != len(self.Y_):
            raise ValueError(f"X has {factors.shape[1]} columns, but the rank is {len(self.Y_)}")
        return factors @ self.Y_

    def lookup(self, rows: Any, columns: Any) -> Floats:
        """(`X_` `Y_`)[rows, columns], as NumPy would index it, without forming the product."""
        check_is_fitted(self)
        i, j = np.broadcast_arrays(_positions("rows", rows), _positions("columns", columns))
        entries = np.empty(i.size)
        by_column = np.ascontiguousarray(self.Y_.T) if i.size > self.Y_.shape[1] else self.Y_.T
        step = 1 + _LOOKUP_BLOCK // len(self.Y_)
        for start in range(0, i.size, step):
            part = slice(start, start + step)
            entries[part] = np.vecdot(self.X_[i.flat[part]], by_column[j.flat[part]])
        return entries.reshape(i.shape)[()]

    @property
    def _n_features_out(self) -> int:
        return len(self.Y_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags
