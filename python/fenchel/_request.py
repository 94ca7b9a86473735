"""Translates a caller's data and keywords for the core, which checks their values."""

import functools
import math
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from fenchel._arrays import Labels, as_array, as_floats, column_names
from fenchel._backends.base import Backend
from fenchel._checks import flag, number, optional_function, require_outputs, seed, string
from fenchel._frames.by_name import by_position
from fenchel._matrix import as_matrix, columns_of
from fenchel._native import call, core, thread_count
from fenchel._survival import as_survival, is_survival
from fenchel._warnings import naming
from fenchel.columns import Columns
from fenchel.results import Callback, Progress

_NAMES = ("loss", "penalty", "solver", "ties")
LOSS_PARAMETERS = ("quantile", "delta", "power", "theta", "epsilon")
_NUMBERS = ("lambd", "lambd2", "lambd3", *LOSS_PARAMETERS, "tol", "max_epochs", "check_every")
_FLAGS = ("fit_intercept", "standardize")
# With the loss and lambd, these say what is minimised on given rows.
_STATING = (
    "penalty",
    "lambd2",
    "lambd3",
    "penalty_factor",
    "groups",
    "ties",
    *LOSS_PARAMETERS,
    *_FLAGS,
)


def _solver_options(given: Any) -> dict[str, float]:
    try:
        options = dict(given)
    except (TypeError, ValueError):
        raise TypeError(f"solver_options must be a dictionary, not {given!r}") from None
    return {str(k): number(f"solver_options[{k!r}]", v) for k, v in options.items()}


def _bounds(bounds: Any) -> dict[str, Any]:
    try:
        sides = dict(zip(("lower", "upper"), bounds, strict=True))
    except (TypeError, ValueError):
        raise ValueError(f"bounds must be a pair (lower, upper), not {bounds!r}") from None
    return {side: as_floats("bounds", value) for side, value in sides.items() if value is not None}


def _start(init: Any) -> dict[str, Any]:
    start = {"init_coef": as_floats("init", getattr(init, "coef", init), 2)}
    if hasattr(init, "coef"):
        start["init_intercept"] = as_floats("init", init.intercept)
    return start


def _with_progress(callback: Callback) -> Callable[..., bool | None]:
    return lambda *fields: callback(Progress(*fields))


def translate(given: dict[str, Any]) -> dict[str, Any]:
    keywords: dict[str, Any] = {"n_threads": thread_count(given.get("n_threads"))}
    for name, value in given.items():
        if name in _NAMES:
            keywords[name] = string(name, value)
        elif name in _FLAGS:
            keywords[name] = flag(name, value)
        elif value is None:
            continue
        elif name in _NUMBERS:
            keywords[name] = number(name, value)
        elif name in ("sample_weight", "penalty_factor", "offset"):
            keywords[name] = as_floats(name, value, 2 if name == "offset" else 1)
        elif name in ("groups", "strata"):
            keywords[name] = Labels(name, value).codes
        elif name == "bounds":
            keywords |= _bounds(value)
        elif name == "init":
            keywords |= _start(value)
        elif name == "random_state":
            keywords[name] = seed(value)
        elif name == "callback":
            keywords[name] = _with_progress(optional_function(name, value))
        elif name == "solver_options":
            keywords[name] = _solver_options(value)
    return keywords


def _translate_for(backend: Backend, given: dict[str, Any]) -> dict[str, Any]:
    dims = {"sample_weight": 1, "offset": 2}
    kept = {name: given[name] for name in dims if backend.keeps(given.get(name), dims[name])}
    keywords = translate(given | dict.fromkeys(kept)) | kept
    return keywords | {"n_threads": backend.threads(given.get("n_threads"))}


class Request:
    """X, y and the keywords of one call, in the form that the core takes."""

    def __init__(self, X: Any, y: Any, given: dict[str, Any]) -> None:
        self.X, self.feature_names = as_matrix(X), column_names(X)
        self.columns = columns_of(X, self.X)
        given = by_position(given, self.columns)
        backend = self.X if isinstance(self.X, Backend) else None
        self.keywords = _translate_for(backend, given) if backend else translate(given)
        self.loss: str = self.keywords["loss"]
        if y is None:
            raise ValueError("y is None: a fit needs a target for each row of X")
        require_outputs(self.X, y)
        classifies = core.classifies(self.loss)
        if is_survival(self.loss):
            self.labels, self.y = None, as_survival(y)
        elif backend and backend.keeps(y, 1 if classifies else 2):  # numbers are their own codes
            self.labels, self.y = Labels("y", np.zeros(1, y.dtype)) if classifies else None, y
        else:
            y = as_array("y", y) if classifies else y
            has_classes = classifies and math.prod(y.shape[1:]) == 1  # or else a column per label
            self.labels = Labels("y", y) if has_classes else None
            self.y = self.labels.codes if self.labels else as_floats("y", y, 2)

    def run(self, function: Any, *arguments: Any) -> Any:
        with naming(self.columns):
            if isinstance(self.X, Backend):
                return self.X.run(function, self.y, self.keywords, *arguments)
            reports = self.keywords.get("callback") is not None
            return call(function, self.X, self.y, self.keywords, *arguments, runs_python=reports)

    def fitted_columns(self, fields: dict[str, Any]) -> Columns | None:
        """With what the fit found of the factors that have no penalty."""
        starts, references, unseen = map(tuple, fields["held"])
        if not (self.columns and starts):
            return self.columns
        names = dict(
            zip((own.start for own in self.columns.positions), self.columns.names, strict=True)
        )
        unpenalised = tuple(names[start] for start in starts)
        return replace(self.columns, unpenalised=unpenalised, references=references, unseen=unseen)

    def problem(self) -> dict[str, Any]:
        """What a result records. The arrays are copies, since a caller may reuse its own."""
        kept = {name: copy(self.keywords[name]) for name in _STATING if name in self.keywords}
        kept |= {"has_strata": True} if "strata" in self.keywords else {}
        bounds = tuple(copy(self.keywords.get(side)) for side in ("lower", "upper"))
        return kept | {"bounds": bounds} if any(side is not None for side in bounds) else kept

    def is_univariate(self, outputs: int) -> bool:
        return outputs == 1 and (self.y.ndim == 1 or is_survival(self.loss))

    def classes(self, fields: dict[str, Any]) -> Any:
        return self.labels.decode(fields["classes"]) if self.labels else None


def listing_keywords[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """For functions that take only some of solve's keywords: any other gets the list of those."""
    code = function.__code__
    known = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]

    @functools.wraps(function)
    def checked(*arguments: P.args, **keywords: P.kwargs) -> R:
        for name in keywords.keys() - known:
            raise TypeError(
                f"{function.__name__}() has no argument {name!r}; it takes {', '.join(known)}"
            )
        return function(*arguments, **keywords)

    return checked
