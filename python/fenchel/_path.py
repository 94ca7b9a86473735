"""Fits a model at each of many strengths of its penalty."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from fenchel._arrays import as_floats
from fenchel._checks import grid_size, non_negative, number
from fenchel._native import core
from fenchel._progress import Bar
from fenchel._request import Request, with_defaults
from fenchel._solve import solve
from fenchel._warnings import warn_of_ending
from fenchel.results import SUMMARY, PathResult, Stage, as_history

_KEYWORDS = (solve.__kwdefaults__ or {}) | {"penalty": "l1"}
del _KEYWORDS["lambd"]


def path(
    X: Any,
    y: Any,
    *,
    lambds: Any = None,
    n_lambdas: int = 100,
    lambda_min_ratio: float | None = None,
    lambd2_ratio: float | None = None,
    lambd3_ratio: float = 0.0,
    **keywords: Any,
) -> PathResult:
    """Solve for many values of lambd, each from the last and each with its own certificate.

    Parameters
    ----------
    lambds : the values, in any order, which the result keeps
        By default, a geometric grid down from the least lambd that zeroes the penalised part.
    n_lambdas, lambda_min_ratio : the length of that grid, and its last value over its first
        The ratio defaults to 1e-3; to 1e-2 if X is wider than tall; and to 1e-6 for "l2".
    lambd2_ratio : this multiple of each lambd is added to lambd2, as in glmnet's elastic net
        "elastic-net" needs this or lambd2.
    lambd3_ratio : the same for lambd3, which is the ridge beside a row or group penalty
    **keywords : those of `solve`, except lambd. The penalty defaults to "l1".
        max_epochs applies to each lambd. A callback that stops one fit ends the path.
    """
    keywords = with_defaults("path", keywords, _KEYWORDS)
    ratio = None if lambda_min_ratio is None else number("lambda_min_ratio", lambda_min_ratio)
    multiples = (
        0.0 if lambd2_ratio is None else non_negative("lambd2_ratio", lambd2_ratio),
        non_negative("lambd3_ratio", lambd3_ratio),
    )
    grid = grid_size("n_lambdas", n_lambdas), ratio, *multiples
    if lambd2_ratio == 0 and keywords["penalty"] == "elastic-net" and not keywords["lambd2"]:
        keywords["penalty"] = "l1"  # which the caller has asked for in so many words
    request = Request(X, y, keywords)
    given = np.empty(0) if lambds is None else as_floats("lambds", lambds)
    if lambds is not None and (n_lambdas != 100 or lambda_min_ratio is not None):
        raise ValueError(
            "n_lambdas or lambda_min_ratio is set, but lambds leaves no grid to choose"
        )
    if lambds is not None and len(given) == 0:
        raise ValueError("lambds is empty")
    # From the simplest model to the richest, which for a ball is from the smallest radius.
    order = np.argsort(given if keywords["penalty"].endswith("-ball") else -given, kind="stable")
    with Bar(keywords["verbose"]) as bar:
        fits = request.run(core.path, given[order], *grid, bar.count if bar.is_seen else None)

    count, outputs = fits["intercept"].shape
    status = np.array(fits["status"])
    worst = max(range(count), key=lambda i: (bool(fits["warning"][i]), fits["relative_gap"][i]))
    subject = f"The path's worst fit, at lambd={fits['lambd'][worst]:.3g},"
    warning = fits["warning"][worst].replace("The fit", subject, 1)
    warn_of_ending(warning, max(fits["notice"]), request.columns)
    coef = sp.csr_array(fits["coef"], shape=(count, request.X.shape[1] * outputs))
    places = np.argsort(order[:count]) if len(order) else np.arange(count)
    return PathResult(
        lambds=fits["lambd"][places],
        sparse_coef=coef[places] if (np.diff(order) < 0).any() else coef,
        intercept=fits["intercept"][places, 0 if request.is_univariate(outputs) else slice(None)],
        **{name: np.asarray(fits[name])[places] for name in SUMMARY},
        converged=status[places] == "converged",
        history=[as_history(fits["history"][place]) for place in places.tolist()],
        classes=request.classes(fits),
        loss=request.loss,
        feature_names=request.feature_names,
        columns=request.fitted_columns(fits),
        status=status[places],
        stages=[tuple(map(Stage._make, fits["stages"][place])) for place in places.tolist()],
        has_offset=keywords["offset"] is not None,
        problem=request.problem() | {"lambd2_ratio": multiples[0], "lambd3_ratio": multiples[1]},
        units=fits["units"] if keywords["standardize"] else None,
        explained=fits["explained"][places],
    )
