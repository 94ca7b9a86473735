"""Fits and scores a path on each fold, and chooses among the strengths of the penalty."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from fenchel._arrays import Floats
from fenchel._data import Data
from fenchel._path import path
from fenchel.model_selection._folds import Fold, run_each
from fenchel.model_selection._moments import FoldMoments
from fenchel.model_selection._scoring import HeldOutScorer
from fenchel.results import PathResult


class Grid(NamedTuple):
    """Some strengths of one penalty, which make one path on each fold."""

    keywords: Callable[[Data], dict[str, Any]]  # of `path`, with lambds, for data weighted as given
    # If these are given, the last scorer has to be the negated mean squared error.
    moments: FoldMoments | None = None
    # From a path and its keywords, the paths to score in its place. It excludes `moments`.
    variants: Callable[[PathResult, dict[str, Any]], list[PathResult]] | None = None


def search(
    data: Data,
    folds: list[Fold],
    grids: Sequence[Grid],
    scorers: Sequence[HeldOutScorer],
    settings: dict[str, Any],
    keep_paths: bool = True,
) -> tuple[Floats, list[Any]]:
    """Runs every grid on every fold. `settings` are the keywords of `path` that they all share.

    Returns
    -------
    scores : (scorers x variants, grids, strengths, folds); NaN where a callback has ended a path
    paths : paths[grid][fold], which is None without `keep_paths`
    """

    def job(case: tuple[int, int], settings: dict[str, Any]) -> tuple[list[Any], Any]:
        (keywords, moments, variants), f = grids[case[0]], case[1]
        rows, threads = folds[f].test, settings["n_threads"]
        fits = moments.train[f].path(**settings | keywords(data)) if moments else None
        if moments and fits and moments.train[f].are_precise_for(fits, settings["tol"]):
            scores = [score(fits, rows, threads) for score in scorers[:-1]]
            return [*scores, -moments.test[f].mean_squared_errors(fits)], fits
        settings = settings | keywords(data.weighted_by(folds[f].counts))
        fits = path(data.X, data.y, **settings)
        scored = product(scorers, variants(fits, settings) if variants else [fits])
        reached = [dict(zip(fits.lambds, s(own, rows, threads), strict=True)) for s, own in scored]
        scores = [
            np.array([at.get(lambd, np.nan) for lambd in settings["lambds"]]) for at in reached
        ]
        return scores, fits if keep_paths else None

    cases = list(np.ndindex(len(grids), len(folds)))
    scores, paths = zip(*run_each(job, cases, data.X, settings), strict=True)
    table = np.reshape(scores, (len(grids), len(folds), len(scores[0]), -1)).transpose(2, 0, 3, 1)
    return table, [paths[first : first + len(folds)] for first in range(0, len(paths), len(folds))]


def standard_error(scores: Floats) -> Floats:
    """Of the mean over the last axis, which is the folds. A single fold shows no spread."""
    folds = scores.shape[-1]
    errors: Floats = scores.std(axis=-1, ddof=min(1, folds - 1)) / np.sqrt(folds)
    return errors


def best_of(scores: Floats) -> int:
    """The first row of the highest mean."""
    means = scores.mean(axis=1)
    if np.isnan(means).all():
        raise ValueError("no strength of the penalty has a score in every fold: all means are NaN")
    return int(np.nanargmax(means))


def choose(scores: Floats, strengths: Floats, rule: str) -> int:
    """From scores of shape (strengths, folds), the index of the best mean. Under "1se", that of
    the strongest penalty within one standard error of it."""
    means, best = scores.mean(axis=1), best_of(scores)
    if rule == "best" or not np.isfinite(means[best]):
        return best
    near = np.flatnonzero(means >= means[best] - standard_error(scores[best]))
    return int(near[np.argmax(strengths[near])])
