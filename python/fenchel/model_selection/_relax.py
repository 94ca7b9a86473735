"""The relaxed lasso (Meinshausen 2007) in the form of Hastie, Tibshirani and Tibshirani (2020)."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from fenchel._native import core
from fenchel._request import Request
from fenchel._warnings import warn_of_ending
from fenchel.results import SUMMARY, PathResult

# The shares of the penalised fit that glmnet tries.
GAMMAS = (0.0, 0.25, 0.5, 0.75, 1.0)
# A refit with fewer rows than this to spare would all but interpolate them.
_SPARE_ROWS = 3

_NO_PENALTY = {"penalty": "l2", "lambd": 0.0, "lambd2": 0.0, "lambd3": 0.0, "standardize": False}
_UNUSED = dict.fromkeys(("groups", "penalty_factor", "init", "callback", "solver_options"))


def refit(fits: PathResult, X: Any, y: Any, settings: dict[str, Any]) -> PathResult:
    """Each fit again, on the features that it uses and without a penalty.

    `settings` are the keywords of the path. A fit with no features, or too many, stays as it is.
    """
    given = settings | _UNUSED | _NO_PENALTY | {"loss": fits.loss, "solver": "auto"}
    request = Request(X, y, given)
    weights = settings.get("sample_weight")
    rows = len(y) if weights is None else np.count_nonzero(weights)
    fields = {name: list(getattr(fits, name)) for name in (*SUMMARY, "intercept", "status")}
    coefs, known = [], {}
    for index in range(len(fits)):
        coef = fits[index].coef.reshape(request.X.shape[1], -1)
        used = coef.any(axis=1)
        if 0 < used.sum() <= rows - _SPARE_ROWS:
            if (key := np.flatnonzero(used).tobytes()) not in known:
                request.keywords["penalty_factor"] = np.where(used, 0, np.inf)
                known = {key: request.run(core.solve)}
                warn_of_ending(known[key]["warning"].replace("The fit", "A refit", 1), "", None)
            coef = known[key]["coef"]
            for name, values in fields.items():
                values[index] = np.reshape(known[key][name], np.shape(values[index]))
        coefs.append(sp.csr_array(coef.reshape(1, -1)))
    arrays: dict[str, Any] = {name: np.array(values) for name, values in fields.items()}
    arrays |= {"sparse_coef": sp.vstack(coefs), "converged": arrays["status"] == "converged"}
    return replace(fits, **arrays, problem=None, explained=None)


def mixed(fits: PathResult, refits: PathResult, gamma: float) -> PathResult:
    """gamma times the fits, plus the rest of the refits. Between the two it minimises nothing."""
    if gamma in (0, 1):
        return fits if gamma else refits
    unknown = np.full(len(fits), np.nan)
    return replace(
        refits,
        sparse_coef=gamma * fits.sparse_coef + (1 - gamma) * refits.sparse_coef,
        intercept=gamma * fits.intercept + (1 - gamma) * refits.intercept,
        objective=unknown,
        gap=np.full_like(unknown, np.inf),
        relative_gap=np.full_like(unknown, np.inf),
        converged=fits.converged & refits.converged,
    )
