"""Reads from any fitted model its coefficients, and the problem that they are meant to solve."""

from typing import Any, NamedTuple

from sklearn.utils.validation import check_is_fitted

from fenchel._arrays import Floats, as_floats
from fenchel._audit import problems_of, twin_of
from fenchel._frames.by_name import by_position
from fenchel._matrix import columns_of
from fenchel._request import Request
from fenchel._survival import as_survival, is_survival
from fenchel.columns import Columns
from fenchel.estimators.cyanure import _AnyProblem
from fenchel.estimators.glm import GLM
from fenchel.estimators.survival import CoxRegressor
from fenchel.results import Result

_OWN_TWINS = (GLM, CoxRegressor, _AnyProblem)


class Stated(NamedTuple):
    request: Request
    coef: Floats
    intercept: Floats | None
    classes: Any
    columns: Columns | None
    objective: float | None  # as the fit reported it


def _of_result(fit: Result, X: Any, y: Any, rows: dict[str, Any]) -> Stated:
    if fit.problem is None:
        raise ValueError(
            "this Result does not record one problem that it solves: it is a relaxed fit, or was "
            "stored by an earlier version. Summarise a fit from solve or path"
        )
    with fit._reading(X) as matrix:
        request = Request(matrix, y, fit.problem | rows | {"loss": fit.loss, "lambd": fit.lambd})
    has_intercept = fit.problem["fit_intercept"] and not is_survival(fit.loss)
    intercept = as_floats("intercept", fit.intercept) if has_intercept else None
    columns = fit.columns or columns_of(X, matrix)
    return Stated(request, fit.coef, intercept, fit.classes, columns, fit.objective)


def _of_estimator(model: Any, X: Any, y: Any, rows: dict[str, Any]) -> Stated:
    twin: Any = model if isinstance(model, _OWN_TWINS) else twin_of(model, "summarize")
    check_is_fitted(model)
    y = as_survival(y) if isinstance(model, CoxRegressor) else y
    data, problems = problems_of(model, twin, X, y, rows["sample_weight"])
    if len(problems) > 1:
        raise ValueError(
            "the outputs of this model have different weights or penalties, and so no common "
            "summary: fit and summarise one at a time"
        )
    (problem,) = problems
    settings = (
        twin._settings() | problem.keywords | {name: rows[name] for name in ("offset", "strata")}
    )
    settings = by_position(settings, data.columns) | {"init": None, "callback": None}
    request = Request(data.X, problem.y, settings)
    coef, shift = problem.part_of(model)
    intercept = as_floats("intercept", shift) if twin.fit_intercept else None
    objective = model.objective_ / problem.scale if hasattr(model, "objective_") else None
    columns = getattr(model, "columns_", data.columns)
    return Stated(request, coef, intercept, data.classes, columns, objective)


def _rows_of_fit(model: Any) -> dict[str, bool]:
    """Which of the arrays over the rows the fit is known to have had."""
    if isinstance(model, Result):
        return {"offset": model.has_offset, "strata": "has_strata" in (model.problem or {})}
    has_strata = None not in getattr(model, "baseline_", [None])
    return {"offset": getattr(model, "_has_offset", False), "strata": has_strata}


def stated_by(model: Any, X: Any, y: Any, rows: dict[str, Any]) -> Stated:
    """`rows` has sample_weight, offset and strata."""
    for name, was_given in _rows_of_fit(model).items():
        if was_given and rows[name] is None:
            raise ValueError(f"the model was fitted with {name}=..., so its summary needs the same")
    if isinstance(model, Result):
        return _of_result(model, X, y, rows)
    if not hasattr(model, "fit"):
        raise TypeError(
            f"summarize takes a Result or a fitted linear estimator, not a {type(model).__name__}. "
            "Of a path or a search, take one fit: path[i], search.best"
        )
    return _of_estimator(model, X, y, rows)
