"""scikit-learn's objectives, each as a call of `solve`."""

import math
from collections.abc import Callable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fenchel._arrays import Floats, as_array
from fenchel._checks import grid_size, non_negative, positive, switch
from fenchel._data import Data
from fenchel._warnings import warn


class Problem(NamedTuple):
    """An estimator's objective, or the part of it that concerns some of its outputs."""

    y: NDArray[Any]
    keywords: dict[str, Any]
    scale: float = 1.0  # the estimator's objective over solve's
    outputs: Any = slice(None)  # an index into the rows of coef_

    def along(self, multiples: Floats) -> dict[str, Any]:
        """The keywords of `path` for these multiples of the penalty."""
        keywords = dict(self.keywords)
        lambd = keywords.pop("lambd")
        ratios = {f"{name}_ratio": keywords.pop(name, 0.0) / lambd for name in ("lambd2", "lambd3")}
        return keywords | ratios | {"lambds": lambd * multiples}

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


def summed_loss(data: Data, loss: str, C: float, l1_ratio: float, **more: Any) -> Problem:
    """C times the summed loss + the same penalty at alpha = 1. An infinite C leaves the sum."""
    total = data.total_weight
    scale = total if math.isinf(C) else C * total
    return mean_loss(data, loss, 1 / (C * total), l1_ratio, scale, **more)


def least_squares(data: Data, alpha: float, l1_ratio: float, positive: Any, **more: Any) -> Problem:
    bounds = (0.0, None) if switch("positive", positive) else None
    return mean_loss(data, "square", alpha, l1_ratio, bounds=bounds, **more)


def ridge(data: Data, alpha: float, positive: Any = False, **more: Any) -> Problem:
    """The summed squared error + alpha ‖w‖²."""
    total = data.total_weight
    return least_squares(data, alpha / total, 0, positive, **more)._replace(scale=2 * total)


def shared_features(data: Data, alpha: float, l1_ratio: float) -> Problem:
    """Least squares in which the l1 norm is that of each feature's 2-norm over the tasks."""
    if data.y.ndim == 1:
        raise ValueError(
            "y must have a column for each task: for one task, use Lasso or ElasticNet"
        )
    if l1_ratio == 0:
        return mean_loss(data, "square", alpha, 0)
    return mean_loss(
        data, "square", alpha * l1_ratio, 1, penalty="l1l2", lambd3=alpha * (1 - l1_ratio)
    )


def signs_of(data: Data) -> Floats:
    """A classifier's targets as -1 and +1: a column for each class, or a vector for two."""
    assert data.classes is not None
    count = len(data.classes)
    is_binary = data.y.ndim == 2 or count <= 2
    is_member = data.y == 1 if is_binary else data.y[:, None] == np.arange(count)
    signs: Floats = np.where(is_member, 1.0, -1.0)
    return signs


def or_default(value: Any, default: Any) -> Any:
    """scikit-learn's `get_params` has a placeholder for what it is about to drop or to change."""
    return default if isinstance(value, str) and value in ("deprecated", "warn") else value


def inverse(values: Any) -> Any:
    """Turns C into alpha and back, also where there is no penalty."""
    with np.errstate(divide="ignore", over="ignore"):
        return np.divide(1.0, values)


def warn_of_intercept_scaling(model: Any) -> None:
    scaling = or_default(model.intercept_scaling, 1)
    if model.fit_intercept and positive("intercept_scaling", scaling) != 1:
        warn("intercept_scaling has no effect, since the intercept is never penalised here.")


def each(name: str, values: Any, check: Callable[[str, Any], float]) -> Floats:
    checked = np.array([check(name, value) for value in np.ravel(as_array(name, values)).tolist()])
    if len(checked) == 0:
        raise ValueError(f"{name} is empty")
    return checked


def alpha_grid(
    alphas: Any, eps: float, l1_ratios: Floats, path: Callable[..., Any], lasso: Problem
) -> Floats:
    """A descending row for each l1 ratio: the given alphas, or else that many from the least that
    zeroes the model. `path` is `fenchel.path` with its data and settings."""
    if not isinstance(alphas, Integral):
        descending = np.sort(each("alphas", alphas, non_negative))[::-1]
        return np.tile(descending, (len(l1_ratios), 1))
    if not l1_ratios.all():
        raise ValueError("no alpha zeroes the model at l1_ratio=0: give a list of alphas")
    steps = np.geomspace(1, positive("eps", non_negative("eps", eps)), grid_size("alphas", alphas))
    keywords = {name: value for name, value in lasso.keywords.items() if name != "lambd"}
    return np.outer(path(n_lambdas=1, **keywords).lambds[0] / l1_ratios, steps)
