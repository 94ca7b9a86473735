"""What a user sees of a fit: the callback, the progress bar and the warnings."""

import math
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sklearn.exceptions import ConvergenceWarning
from tqdm.auto import tqdm

from fenchel.results import Progress

Callback = Callable[[Progress], bool | None]

_BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed}{postfix}"

_NEVER_ZERO = ("logistic", "multiclass-logistic")

_REASONS = {
    "max_epochs": "it reached max_epochs",
    "rounding": "rounding allows no more on this data",
    "stalled": "the gap stopped shrinking",
}


def _share_done(relative_gap: float, tol: float) -> float:
    """The share of the digits from 1 down to tol that are proved."""
    if relative_gap <= tol:
        return 1.0
    if not relative_gap < 1:
        return 0.0
    return min(math.log(relative_gap) / math.log(max(tol, 1e-16)), 1.0)


@contextmanager
def watch(callback: Callback | None, verbose: bool, tol: float) -> Iterator[Any]:
    """Yields the function that the core calls at each check, or None if nobody is watching."""
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be callable, not {callback!r}")
    if not verbose:
        yield callback and (lambda *fields: callback(Progress(*fields)))
        return
    with tqdm(total=1.0, desc="gap to tol", bar_format=_BAR) as bar:

        def show(*fields: float) -> bool | None:
            now = Progress(*fields)
            bar.set_postfix_str(
                f"relative gap {now.relative_gap:.1e} of {tol:.0e}, {now.epochs:.0f} epochs", False
            )
            bar.n = max(bar.n, _share_done(now.relative_gap, tol))
            bar.update(0)
            return callback(now) if callback else None

        yield show


@contextmanager
def count_fits(verbose: bool, unit: str = "lambda") -> Iterator[Any]:
    """Yields the function to call with (fits done, fits in all), or None if not verbose."""
    if not verbose:
        yield None
        return
    with tqdm(unit=unit) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield show


@contextmanager
def count_steps(verbose: bool, unit: str) -> Iterator[Any]:
    """Yields the function to call with the objective after each step, or None if not verbose."""
    if not verbose:
        yield None
        return
    with tqdm(unit=unit) as bar:

        def show(objective: float) -> None:
            bar.set_postfix_str(f"objective {objective:.8g}", False)
            bar.update()

        yield show


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warns at the first line outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and Path(frame.f_code.co_filename).is_relative_to(Path(__file__).parent):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def warn_of_ending(
    fields: dict[str, Any], keywords: dict[str, Any], subject: str = "The fit"
) -> None:
    if fields["status"] in _REASONS:
        warn(
            f"{subject} stopped at a relative gap of {fields['relative_gap']:.2e}, short of "
            f"tol={keywords['tol']:g}, after {fields['epochs']:.0f} epochs of "
            f"'{fields['solver']}': {_REASONS[fields['status']]}.",
            ConvergenceWarning,
        )
    unpenalised = fields["lambd"] == 0 and not any(map(keywords.get, ("lambd2", "lambd3")))
    if fields["is_at_floor"] and unpenalised and keywords["loss"] in _NEVER_ZERO:
        warn(
            "The classes are separable, so without a penalty the loss has no minimiser: the gap "
            "bounds the objective, but the size of the coefficients is arbitrary."
        )
