"""scikit-learn's objectives, each as a call of `solve`."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fenchel._arrays import Floats
from fenchel._checks import switch
from fenchel._data import Data


class Problem(NamedTuple):
    """An estimator's objective, or the part of it that concerns some of its outputs."""

    y: NDArray[Any]
    keywords: dict[str, Any]
    scale: float = 1.0  # the estimator's objective over solve's
    outputs: int | slice = slice(None)

    def along(self, multiples: Floats) -> dict[str, Any]:
        """The keywords of `path` for these multiples of the penalty."""
        keywords = dict(self.keywords)
        lambd, lambd2 = keywords.pop("lambd"), keywords.pop("lambd2", 0.0)
        return keywords | {"lambds": lambd * multiples, "lambd2_ratio": lambd2 / lambd}

    def part_of(self, model: Any) -> tuple[Floats, Floats]:
        """The coefficients and intercepts that a fitted estimator has for these outputs."""
        coef = np.atleast_2d(dense_coef(model))
        intercept = np.broadcast_to(getattr(model, "intercept_", 0.0), len(coef))
        return coef[self.outputs].T, intercept[self.outputs]


def dense_coef(model: Any) -> Any:
    """`coef_` as an array, also after `sparsify`."""
    return model.coef_.toarray() if hasattr(model.coef_, "toarray") else model.coef_


def mean_loss(
    data: Data, loss: str, alpha: float, l1_ratio: float, scale: float = 1.0, **more: Any
) -> Problem:
    """The mean loss + alpha (l1_ratio ‖w‖₁ + (1 - l1_ratio) ‖w‖² / 2), all times `scale`."""
    keywords = {"penalty": "l1" if l1_ratio else "l2", "lambd": alpha}
    if 0 < l1_ratio < 1:
        l1, l2 = alpha * l1_ratio, alpha * (1 - l1_ratio)
        keywords = {"penalty": "elastic-net", "lambd": l1, "lambd2": l2}
    return Problem(data.y, keywords | {"loss": loss, "sample_weight": data.weights} | more, scale)


def summed_loss(data: Data, loss: str, C: float, l1_ratio: float) -> Problem:
    """C times the summed loss + the same penalty at alpha = 1. An infinite C leaves the sum."""
    total = data.total_weight
    return mean_loss(data, loss, 1 / (C * total), l1_ratio, total if math.isinf(C) else C * total)


def least_squares(data: Data, alpha: float, l1_ratio: float, positive: Any) -> Problem:
    bounds = (0.0, None) if switch("positive", positive) else None
    return mean_loss(data, "square", alpha, l1_ratio, bounds=bounds)
