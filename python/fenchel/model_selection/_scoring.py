"""Scores every model of a path on held-out rows, in bounded memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.metrics import get_scorer

from fenchel._arrays import Floats, as_floats, bytes_of, on_host
from fenchel._backends.base import Backend
from fenchel._data import Data
from fenchel._native import core
from fenchel._predictions import LOSSES_WITH_PROBABILITIES, predictions_of, probabilities, scores_of
from fenchel.results import PathResult

Rows = NDArray[np.intp]
# Makes the estimator that a scorer is handed, from a loss, classes, coefficients and an intercept.
Wrap = Callable[[str, Any, Floats, Any], Any]


def _squared_errors(scores: Floats, y: Floats, loss: str) -> Floats:
    errors = predictions_of(scores, loss, None)
    errors -= y.reshape(len(y), 1, -1)
    squares: Floats = np.einsum("ilk,ilk->il", errors, errors)
    squares *= -1 / errors.shape[2]
    return squares


def _log_likelihoods(scores: Floats, y: Rows, loss: str) -> Floats:
    chances = probabilities(scores, loss)[np.arange(len(y)), :, y]
    tiny = np.finfo(np.float64).eps  # scikit-learn's floor, which bounds the cost of a lost class
    logs: Floats = np.log(np.clip(chances, tiny, 1 - tiny))
    return logs


def _hits(scores: Floats, y: Rows, loss: str) -> Floats:
    guesses = scores[:, :, 0] > 0 if scores.shape[2] == 1 else scores.argmax(axis=2)
    hits: Floats = (guesses == y[:, None]).astype(np.float64)
    return hits


@dataclass(frozen=True)
class OwnLoss:
    """Scores a regression by a multiple of its loss less the floor, which the core computes."""

    parameters: dict[str, Any]
    multiple: float

    def __call__(self, scores: Floats, y: Floats, loss: str) -> Floats:
        targets = np.broadcast_to(y.reshape(len(y), 1, -1), scores.shape)
        losses = core.loss_values(self.parameters | {"loss": loss}, targets, scores)
        means: Floats = losses.reshape(scores.shape).mean(axis=2)
        return -self.multiple * means


def _per_row_metric(scoring: Any, data: Data, loss: str) -> Callable[..., Floats] | None:
    """The usual metrics for many models at once: a call of a scorer can cost more than a fit."""
    if isinstance(scoring, OwnLoss):
        return scoring
    if data.classes is None:
        return _squared_errors if scoring == "neg_mean_squared_error" else None
    if scoring == "neg_log_loss" and loss in LOSSES_WITH_PROBABILITIES:
        return _log_likelihoods
    return _hits if scoring == "accuracy" else None


def _row_blocks(X: Any, rows: Rows, most_bytes: int) -> Iterator[tuple[slice, Any, Any]]:
    """Yields some of `rows`, a matrix that has them, and their places in it."""
    if isinstance(X, Backend):
        yield slice(None), X, rows
        return
    if not sp.issparse(X) and (np.diff(rows) == 1).all():
        yield slice(None), X[rows[0] : rows[-1] + 1], slice(None)
        return
    step = max(1, most_bytes * X.shape[0] // max(bytes_of(X), 1))
    for first in range(0, len(rows), step):
        block = slice(first, first + step)
        yield block, X[rows[block]], slice(None)


class HeldOutScorer:
    """Applies a scikit-learn scorer, or its name, to a path. Higher is better.

    `metadata` goes to the scorer: what has an entry for each row, such as sample_weight, is cut
    down to the held-out rows.
    """

    def __init__(
        self, scoring: Any, data: Data, metadata: dict[str, Any], wrap: Wrap, offset: Any = None
    ) -> None:
        if not (isinstance(scoring, str) or callable(scoring)):
            raise TypeError(f"scoring must be a scorer or the name of one, not {scoring!r}")
        self._scoring, self._scorer = scoring, get_scorer(scoring)
        self._data, self._wrap = data, wrap
        self._metadata = {
            name: on_host(value) for name, value in metadata.items() if value is not None
        }
        self._offset = None if offset is None else as_floats("offset", offset, 2)
        # A scorer made from a metric looks only at predictions, so it needs no rows of X.
        self._needs_rows = not (
            hasattr(self._scorer, "_score_func") or isinstance(scoring, OwnLoss)
        )
        if self._needs_rows and (offset is not None or isinstance(data.X, Backend)):
            cause = "unless X is a local array" if offset is None else "with an offset"
            raise ValueError(f"{cause}, scoring must be a name or come from make_scorer")

    def __call__(self, fits: PathResult, rows: Rows, n_threads: int | None) -> Floats:
        data = self._data
        y, classes = data.y[rows], data.classes
        metadata = {
            name: np.asarray(value)[rows] if np.shape(value)[:1] == data.y.shape[:1] else value
            for name, value in self._metadata.items()
        }
        weights = metadata.get("sample_weight")
        if weights is not None and not weights.any():
            raise ValueError("sample_weight is zero for every held-out row of a fold")
        if metric := _per_row_metric(self._scoring, data, fits.loss):
            shares = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
            batches = self._linear_scores(fits, rows, n_threads)
            return np.concatenate(
                [np.einsum("i,il->l", shares, metric(some, y, fits.loss)) for some in batches]
            )
        if classes is not None and isinstance(self._scoring, str):
            classes = np.arange(len(classes))  # so that the larger of two is the positive class
        y = y if classes is None else classes[y]
        models = self._models(fits, rows, classes, n_threads)
        return np.array([self._scorer(model, X, y, **metadata) for model, X in models], dtype=float)

    def _models(
        self, fits: PathResult, rows: Rows, classes: Any, n_threads: int | None
    ) -> Iterator[tuple[Any, Any]]:
        """For each lambda, an estimator and the input on which it predicts the held-out rows."""
        if self._needs_rows:
            X = self._data.X[rows]
            for fit in map(fits.__getitem__, range(len(fits))):
                yield self._wrap(fits.loss, classes, fit.coef, fit.intercept), X
            return
        outputs = fits.intercept.shape[1:]
        identity = self._wrap(fits.loss, classes, np.eye(*outputs) if outputs else np.ones(1), 0.0)
        for scores in self._linear_scores(fits, rows, n_threads):
            yield from ((identity, one) for one in scores.transpose(1, 0, 2))

    def _linear_scores(
        self, fits: PathResult, rows: Rows, n_threads: int | None
    ) -> Iterator[Floats]:
        """Arrays of shape (rows, some lambdas, outputs)."""
        X = self._data.X
        p, k = X.shape[1], fits.intercept[0].size
        most_bytes = max(4 << 20, 0 if isinstance(X, Backend) else bytes_of(X) // 40)
        step = max(1, most_bytes // (8 * k * (len(rows) + p)))
        for _, coef, intercepts in fits._side_by_side(step):
            scores: Floats = np.empty((len(rows), len(intercepts)))
            for block, part, wanted in _row_blocks(X, rows, most_bytes):
                scores[block] = scores_of(part, coef, intercepts, None, n_threads)[wanted]
            scores = scores.reshape(len(rows), -1, k)
            if self._offset is not None:
                scores += self._offset[rows].reshape(len(rows), 1, -1)
            yield scores
