"""Warnings, at the caller's line and in the caller's own names for columns and parameters."""

import re
import sys
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from fenchel._arrays import column_names
from fenchel._imports import one_at_a_time
from fenchel.columns import Columns

# The core's words, and what they become for an estimator with each parameter. The first one counts.
_TRANSLATIONS = (
    ("max_epochs", "max_iter", "max_iter"),
    ("max_epochs", "max_iters", "max_iters"),
    ("raise lambd", "C", "lower C"),
    ("raise lambd", "Cs", "use smaller Cs"),
    ("raise lambd", "lambda_", "raise lambda_"),
    ("raise lambd", "alpha", "raise alpha"),
    ("raise lambd", "alphas", "use larger alphas"),
)

_terms: ContextVar[tuple[Collection[str], Any]] = ContextVar("terms", default=((), None))
_is_muted = ContextVar("is_muted", default=False)


@contextmanager
def in_terms_of(parameters: Collection[str], X: Any) -> Iterator[None]:
    """Makes warnings name these parameters of an estimator, and the columns of the given X."""
    token = _terms.set((parameters, X))
    try:
        yield
    finally:
        _terms.reset(token)


@contextmanager
def muted() -> Iterator[None]:
    """For fits that are steps of a larger one, which reports its own ending."""
    token = _is_muted.set(True)
    try:
        yield
    finally:
        _is_muted.reset(token)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warns at the first line outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and Path(frame.f_code.co_filename).is_relative_to(Path(__file__).parent):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def _names(columns: Columns | None) -> Sequence[str] | None:
    """Of the coefficients, unless they would be mere positions."""
    if columns and (columns.has_factors or all(isinstance(name, str) for name in columns.names)):
        return columns.coef_names
    return column_names(_terms.get()[1])


@contextmanager
def naming(columns: Columns | None) -> Iterator[None]:
    """Makes the core's errors name a frame's column, in place of its number."""
    try:
        yield
    except ValueError as error:
        if type(error) is ValueError and error.args and (names := _names(columns)):
            pattern = r"(?:column|feature) (\d+)"
            error.args = (re.sub(pattern, lambda at: f"column {names[int(at[1])]!r}", str(error)),)
        raise


def _reworded(message: str, frame: Columns | None) -> str:
    parameters, columns = _terms.get()[0], _names(frame)
    for ours, parameter, theirs in _TRANSLATIONS:
        if parameter in parameters:
            message = re.sub(rf"{ours}\b", theirs, message)
    if not columns:
        return message
    return re.sub(r"X\[:, (\d+)\]", lambda found: repr(columns[int(found[1])]), message)


def warn_of_ending(warning: str, notice: str, columns: Columns | None) -> None:
    """Passes on why a fit did not converge, and which columns separate. Either may be empty."""
    if _is_muted.get():
        return
    if warning:
        with one_at_a_time:
            from sklearn.exceptions import ConvergenceWarning  # only now, as it takes a second

        warn(_reworded(warning, columns), ConvergenceWarning)
    if notice:
        warn(_reworded(notice, columns))
