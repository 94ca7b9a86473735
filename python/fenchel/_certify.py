"""Proves how good somebody else's coefficients are."""

from typing import Any

from fenchel._arrays import as_floats
from fenchel._checks import flag, string
from fenchel._native import core
from fenchel._request import Request, with_defaults
from fenchel._solve import solve
from fenchel.results import Certificate

_PROBLEM = (
    "loss penalty lambd lambd2 lambd3 sample_weight offset penalty_factor groups bounds "
    "standardize quantile delta power theta epsilon ties strata n_threads"
)
_KEYWORDS = {name: (solve.__kwdefaults__ or {})[name] for name in _PROBLEM.split()}


def certify(
    X: Any,
    y: Any,
    coef: Any,
    intercept: Any = None,
    *,
    method: str = "tight",
    fit_intercept: bool | None = None,
    **keywords: Any,
) -> Certificate:
    """Bound the distance from the objective of any coefficients to the optimum.

    Parameters
    ----------
    coef : (p,) or (p, k). Outside the bounds or the ball, the objective and the gap are infinite.
    intercept : a number or (k,). None states a problem without an intercept.
    method : "tight" searches for a good dual point by Newton steps, so that the gap comes near the
        true error. "lipschitz", for norm penalties, is the looser bound of the Lipschitzing trick.
    fit_intercept : if given, it has to agree with intercept
    **keywords : those of `solve` that state the problem, and n_threads
    """
    if string("method", method) not in ("tight", "lipschitz"):
        raise ValueError(f"unknown method {method!r}: the valid names are 'tight', 'lipschitz'")
    intercepts = None if intercept is None else as_floats("intercept", intercept)
    if fit_intercept is not None and flag("fit_intercept", fit_intercept) and intercepts is None:
        raise ValueError("fit_intercept is True, but no intercept is given")
    if fit_intercept is not None and not fit_intercept and intercepts is not None:
        if intercepts.any():
            raise ValueError("fit_intercept is False, but the intercept is not zero")
        intercepts = None
    request = Request(X, y, with_defaults("certify", keywords, _KEYWORDS))
    model = (as_floats("coef", coef, 2), intercepts)
    return Certificate(*request.run(core.certify, *model, method == "lipschitz"))
