"""Scores every model of a path on held-out rows, in bounded memory."""

import copy
import inspect
from collections.abc import Callable, Iterable, Iterator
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
# Makes the estimator that a scorer is handed, from a loss, classes, coefficients, an intercept and
# whether each class is a label of its own.
Wrap = Callable[[str, Any, Floats, Any, bool], Any]


def scorer_for(scoring: Any, classes: NDArray[Any] | None) -> Any:
    """The scorer, told what the rows that it sees may not show: all the classes that the model's
    columns stand for, and that the larger of two is the positive one."""
    scorer = get_scorer(scoring)
    if classes is None or not hasattr(scorer, "_score_func"):
        return scorer
    known: dict[str, Any] = {"pos_label": classes[-1]} if len(classes) == 2 else {}
    if not isinstance(scoring, str) and np.isin(1, classes):
        known = {}  # the caller's metric has its own default
    if scorer._response_method != "predict":
        known["labels"] = classes
    takes = inspect.signature(scorer._score_func).parameters
    scorer = copy.copy(scorer)
    scorer._kwargs = {name: known[name] for name in known if name in takes} | scorer._kwargs
    return scorer


def _squared_errors(scores: Floats, y: Floats, loss: str) -> Floats:
    errors = predictions_of(scores, loss, None)
    errors -= y.reshape(len(y), 1, -1)
    squares: Floats = np.einsum("ilk,ilk->il", errors, errors)
    squares *= -1 / errors.shape[2]
    return squares


def _log_likelihoods(scores: Floats, y: Rows, loss: str) -> Floats:
    if y.ndim == 2:  # each label is an event of its own
        chances = probabilities((scores * (2 * y[:, None] - 1))[..., None], loss)[..., 1]
    else:
        chances = probabilities(scores, loss)[np.arange(len(y)), :, y, None]
    tiny = np.finfo(np.float64).eps  # scikit-learn's floor, which bounds the cost of a lost class
    logs: Floats = np.log(np.clip(chances, tiny, 1 - tiny)).mean(axis=2)
    return logs


def _hits(scores: Floats, y: Rows, loss: str) -> Floats:
    if y.ndim == 2:  # a row counts if all its labels are right
        return np.asarray(((scores > 0) == y[:, None]).all(axis=2), np.float64)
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
        self._data, self._scoring, self._classes = data, scoring, data.classes
        if data.classes is not None and isinstance(scoring, str):
            self._classes = np.arange(len(data.classes))  # which every metric can sort and compare
        is_multi_label = data.y.ndim == 2
        self._scorer = scorer_for(scoring, None if is_multi_label else self._classes)
        self._wrap: Callable[[str, Floats, Any], Any] = lambda loss, coef, intercept: wrap(
            loss, self._classes, coef, intercept, is_multi_label
        )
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
        if not self._needs_rows:
            batches = self._linear_scores(fits, rows, n_threads)
            return np.concatenate([self.of_scores(some, fits.loss, rows) for some in batches])
        X = self._data.X[rows]
        each = map(fits.__getitem__, range(len(fits)))
        return self._apply(((self._wrap(fits.loss, f.coef, f.intercept), X) for f in each), rows)

    def of_scores(self, scores: Floats, loss: str, rows: Rows | slice = slice(None)) -> Floats:
        """From the linear scores of some models, of shape (rows, models, outputs)."""
        if metric := _per_row_metric(self._scoring, self._data, loss):
            weights, n = self._metadata_of(rows).get("sample_weight"), len(scores)
            shares = np.full(n, 1 / n) if weights is None else weights / weights.sum()
            means: Floats = np.einsum("i,il->l", shares, metric(scores, self._data.y[rows], loss))
            return means
        k = scores.shape[2]
        identity = self._wrap(
            loss, np.eye(k) if k > 1 or self._data.y.ndim == 2 else np.ones(1), 0.0
        )
        return self._apply(((identity, one) for one in scores.transpose(1, 0, 2)), rows)

    def _metadata_of(self, rows: Rows | slice) -> dict[str, Any]:
        n = len(self._data.y)
        metadata = {
            name: np.asarray(value)[rows] if np.shape(value)[:1] == (n,) else value
            for name, value in self._metadata.items()
        }
        if not np.any(metadata.get("sample_weight", 1)):
            raise ValueError("sample_weight is zero for every held-out row of a fold")
        return metadata

    def _apply(self, models: Iterable[tuple[Any, Any]], rows: Rows | slice) -> Floats:
        """To estimators, each with the input on which it predicts these rows."""
        y, metadata = self._data.y[rows], self._metadata_of(rows)
        if self._classes is not None:
            y = self._classes[y] if y.ndim == 1 else y.astype(np.int64)
        return np.array([self._scorer(model, X, y, **metadata) for model, X in models], dtype=float)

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
