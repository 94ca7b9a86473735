"""From coefficients to scores, and from scores to labels, means and probabilities."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from fenchel._arrays import Floats, as_floats
from fenchel._backends.base import Backend
from fenchel._checks import require_finite
from fenchel._matrix import as_matrix
from fenchel._native import core, thread_count

# From the core's table of losses: how each one's scores become predictions.
LINKS: dict[str, str] = {name: loss["link"] for name, loss in core.losses.items()}
LOSSES_WITH_PROBABILITIES = tuple(name for name in LINKS if LINKS[name] in ("logit", "softmax"))


def as_offsets(offset: Any, shape: tuple[int, ...]) -> Floats:
    shift = as_floats("offset", offset, 2)
    if len(shift) != shape[0] or shift.shape[1:] not in ((), (1,), shape[1:]):
        raise ValueError(f"offset has shape {shift.shape}, but the scores have shape {shape}")
    require_finite("offset", shift)
    return shift if shift.ndim == 2 else shift[:, None]


def scores_of(
    X: Any, coef: Any, intercept: Any, offset: Any = None, n_threads: int | None = None
) -> Floats:
    """X coef + intercept + offset in float64, without a copy of X. coef is (p,) or (p, k)."""
    columns = np.reshape(coef, (len(coef), -1))
    intercepts = np.full(columns.shape[1], intercept, dtype=np.float64)
    X = as_matrix(X)
    predict = type(X).predict if isinstance(X, Backend) else core.predict
    scores: Floats = predict(X, columns, intercepts, thread_count(n_threads))
    if offset is not None:
        scores += as_offsets(offset, scores.shape)
    return scores if np.ndim(coef) == 2 else scores[:, 0]


def predictions_of(scores: Floats, loss: str, classes: NDArray[Any] | None) -> NDArray[Any]:
    if classes is not None:
        return classes[scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0).astype(np.intp)]
    return np.exp(scores) if LINKS[loss] == "log" else scores


def probabilities(scores: Floats, loss: str, log: bool = False) -> Floats:
    """From scores whose last axis is the outputs. One output stands for two classes."""
    result: Floats
    if scores.shape[-1] == 1:
        both = np.concatenate([-scores, scores], axis=-1)
        result = (special.log_expit if log else special.expit)(both, out=both)
    else:  # one-vs-all probabilities are normalised in logarithms, where they cannot all vanish
        logits = scores if LINKS[loss] == "softmax" else special.log_expit(scores)
        result = (special.log_softmax if log else special.softmax)(logits, axis=-1)
    return result
