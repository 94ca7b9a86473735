"""What a user sees of a fit: the callback and the progress bar."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from tqdm.auto import tqdm

from fenchel.results import Progress

Callback = Callable[[Progress], bool | None]

_BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed}{postfix}"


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
