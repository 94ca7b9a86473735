"""scikit-learn's objectives, each as a call of `solve`."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fenchel._arrays import Floats
from fenchel._checks import flag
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


def mean_loss(data: Data, loss: str, alpha: float, l1_ratio: float, **more: Any) -> Problem:
    """The mean loss + alpha (l1_ratio ‖w‖₁ + (1 - l1_ratio) ‖w‖² / 2)."""
    penalty: dict[str, Any] = {"penalty": "l1" if l1_ratio else "l2", "lambd": alpha}
    if 0 < l1_ratio < 1:
        penalty = {
            "penalty": "elastic-net",
            "lambd": alpha * l1_ratio,
            "lambd2": alpha * (1 - l1_ratio),
        }
    return Problem(data.y, {"loss": loss, "sample_weight": data.weights} | penalty | more)


def summed_loss(data: Data, loss: str, C: float, l1_ratio: float) -> Problem:
    """C times the summed loss + the same penalty at alpha = 1. An infinite C leaves the sum."""
    total = data.total_weight
    problem = mean_loss(data, loss, 1 / (C * total), l1_ratio)
    return problem._replace(scale=total if math.isinf(C) else C * total)


def least_squares(data: Data, alpha: float, l1_ratio: float, positive: Any) -> Problem:
    bounds = (0.0, None) if flag("positive", positive) else None
    return mean_loss(data, "square", alpha, l1_ratio, bounds=bounds)


def logistic_loss(classes: Any) -> str:
    return "logistic" if len(classes) == 2 else "multiclass-logistic"
