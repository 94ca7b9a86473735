"""Survival data: its targets, and how well scores put them in order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fenchel._arrays import Floats, Labels, as_array, as_floats
from fenchel._native import core


def is_survival(loss: str) -> bool:
    return bool(core.losses[loss]["target"] == "survival")


def as_survival(y: Any) -> Floats:
    """The columns (time, event) or (start, stop, event). The core checks their values."""
    if y is None:
        raise ValueError("the fit requires y to be passed, but the target y is None")
    array = as_array("y", y)
    if names := array.dtype.names:  # scikit-survival's record array
        if len(names) != 2 or array.dtype[0].kind != "b":
            raise ValueError(
                "a record array y must have two fields, a boolean event and then a time, but its "
                f"dtype is {array.dtype}"
            )
        array = np.c_[array[names[1]], array[names[0]]]
    return as_floats("y", array, 2)


def survival_keywords(ties: str, strata: Any, weights: Floats | None) -> dict[str, Any]:
    """For the core's functions of given scores."""
    codes = None if strata is None else Labels("strata", strata).codes
    return {"ties": ties, "strata": codes, "sample_weight": weights}


def _signed_weight_before(ranks: NDArray[np.intp], weights: Floats) -> Floats:
    """For each entry, the weight of the earlier ones of lower rank, less that of those of higher.

    Two ranks differ first in one bit, so each bit needs only running sums among equal prefixes.
    """
    totals = np.zeros(len(ranks))
    for bit in range(int(ranks.max()).bit_length()):
        order = np.argsort(ranks >> (bit + 1), kind="stable")
        prefixes, is_high = np.divmod(ranks[order] >> bit, 2)
        firsts = np.searchsorted(prefixes, prefixes)
        for side, sign in ((0, 1), (1, -1)):
            sums = np.r_[0, np.cumsum(weights[order] * (is_high == side))]
            totals[order] += sign * (is_high != side) * (sums[:-1] - sums[firsts])
    return totals


def concordance(y: Floats, scores: Floats, keywords: dict[str, Any]) -> float:
    """Harrell's: of the pairs of an event and a row that outlives it, the share in which the event
    has the higher score. A tie counts half, and a pair weighs the product of its weights."""
    core.cox_deviances(y, keywords, scores[None])  # refuses what a fit would
    n, events = len(y), np.flatnonzero(y[:, -1])
    weights = np.ones(n) if keywords["sample_weight"] is None else keywords["sample_weight"]
    strata = np.zeros(n) if keywords["strata"] is None else keywords["strata"]
    starts = y[:, 0] if y.shape[1] == 3 else np.full(n, -1.0)
    # Going back in time, each row enters at its stop and leaves at its start. At one time the order
    # is: rows that leave, censored rows, the questions of the events, and then their own rows.
    rows = np.r_[np.arange(n), np.arange(n), events]
    turns = np.r_[np.zeros(n), 1 + 2 * y[:, -1], np.full(len(events), 2)]
    order = np.lexsort((turns, -np.r_[starts, y[:, -2], y[events, -2]], strata[rows]))
    changes = np.r_[-weights, weights, np.zeros(len(events))][order]
    asking = (turns == 2)[order] * weights[rows[order]]
    pairs = asking @ np.cumsum(changes)
    if not pairs > 1e-12 * asking.sum() * weights.sum():
        raise ValueError("no row of y outlives an event, so there is no concordance")
    ranks = np.unique(scores, return_inverse=True)[1][rows[order]]
    return float(0.5 + asking @ _signed_weight_before(ranks, changes) / (2 * pairs))
