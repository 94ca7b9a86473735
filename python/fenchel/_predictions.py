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
LOSSES_WITH_PROBABILITIES = tuple(
    name for name in LINKS if LINKS[name] in ("logit", "probit", "softmax")
)
_MEANS = {"log": np.exp, "logit": special.expit}
# A binary link's probability, and its logarithm.
_CHANCES = {"logit": (special.expit, special.log_expit), "probit": (special.ndtr, special.log_ndtr)}


def require_offset(was_fitted_with_one: bool, offset: Any) -> None:
    if was_fitted_with_one and offset is None:
        raise ValueError(
            "the model was fitted with an offset, so it needs one to predict: pass the offset of "
            "these rows, or offset=0 for the rate at an exposure of 1"
        )


def as_offsets(offset: Any, shape: tuple[int, ...]) -> Floats:
    shift = as_floats("offset", np.full(shape[0], offset) if np.isscalar(offset) else offset, 2)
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
        places = scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0).astype(np.intp)
        labels: NDArray[Any] = classes[places]
        return labels
    if core.classifies(loss):  # each output is a label of its own
        return (scores > 0).astype(np.int64)
    mean = _MEANS.get(LINKS[loss])
    return mean(scores) if mean else scores


def probabilities(scores: Floats, loss: str, log: bool = False) -> Floats:
    """From scores whose last axis is the outputs. One output stands for two classes."""
    result: Floats
    link = LINKS[loss]
    if scores.shape[-1] == 1:
        both = np.concatenate([-scores, scores], axis=-1)
        result = _CHANCES[link][log](both, out=both)
    else:  # one-vs-all probabilities are normalised in logarithms, where they cannot all vanish
        logits = scores if link == "softmax" else _CHANCES[link][1](scores)
        result = (special.log_softmax if log else special.softmax)(logits, axis=-1)
    return result


def probabilities_of(scores: Floats, loss: str, classes: NDArray[Any] | None) -> Floats:
    """From one model's scores. Without classes, several outputs are as many separate events."""
    if loss not in LOSSES_WITH_PROBABILITIES:
        raise ValueError(
            f"loss {loss!r} gives no probabilities: those that do are "
            + ", ".join(map(repr, LOSSES_WITH_PROBABILITIES))
        )
    if classes is None and scores.ndim == 2:
        chances: Floats = _CHANCES[LINKS[loss]][0](scores)
        return chances
    return probabilities(scores.reshape(len(scores), -1), loss)
