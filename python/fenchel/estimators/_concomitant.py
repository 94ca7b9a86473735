"""Huber's regression together with its scale (Owen 2007), as a search over fits by `solve`.

For each unit of weight, the objective is s + mean(s H(r / s)) + ridge ‖w‖² at the scale s. At a
fixed s that is s plus 2 / s times a problem of `solve`. Its minimum g(s) is convex, and each fit
bounds g and g' at one point, which is what proves the joint gap.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fenchel._arrays import Floats
from fenchel._data import Data
from fenchel._predictions import scores_of
from fenchel._solve import solve
from fenchel._warnings import muted, warn_of_ending
from fenchel.model_selection._normal_equations import EXACT_FIT
from fenchel.results import Result

_LONGEST_STEP = math.log(100)  # of the scale, so that each fit is a fair start for the next
_ROUGHEST_TOL = 1e-3  # of a fit that only has to show which way the scale should go
_MOST_IDLE_ROUNDS = 4  # in a row, with no gain in the gap or the scale: rounding has been reached
_MOST_ROUNDS = 100  # bisection alone would have found every digit


class _Tangent(NamedTuple):
    """A lower bound on g at one scale, and a range for its slope there."""

    scale: float
    value: float
    least_slope: float
    most_slope: float

    def least_within(self, low: float, high: float) -> float:
        right = self.least_slope * max(high - self.scale, 0)
        return self.value + min(0, right, -self.most_slope * max(self.scale - low, 0))


class _Loss(NamedTuple):
    shares: Floats  # the weights, which sum to 1
    epsilon: float

    def best_scale(self, errors: Floats) -> float:
        """Solves mean(min(r² / s², epsilon²)) = 1 by Newton's method in 1 / s², which is finite."""
        squares = errors * errors
        variance, before = float(np.einsum("i,i", self.shares, squares)), math.inf
        while 0 < variance < before:
            inside = self.shares * (squares <= self.epsilon**2 * variance)
            room = 1 - self.epsilon**2 * (1 - inside.sum())
            before = variance
            if room > 0:
                variance = min(before, float(np.einsum("i,i", inside, squares) / room))
        return math.sqrt(variance)

    def slopes(self, errors: Floats, scale: float) -> Floats:
        """Half the derivative of s H(r / s) in r."""
        if scale == 0:
            return self.epsilon * np.sign(errors)
        return (errors / scale).clip(-self.epsilon, self.epsilon)

    def value(self, errors: Floats, scale: float) -> float:
        slopes = self.slopes(errors, scale)
        return scale + float(np.einsum("i,i,i", self.shares, slopes, 2 * errors - scale * slopes))

    def tangent(self, fit: Result, errors: Floats, scale: float) -> _Tangent:
        """g' is 1 less the mean square of the optimal slopes. The dual is strongly concave, so the
        fit's gap bounds how far those are from its own."""
        slopes = self.slopes(errors, scale)
        size = math.sqrt(np.einsum("i,i,i", self.shares, slopes, slopes))
        doubt = math.sqrt(2 * fit.gap) / scale
        least, most = max(size - doubt, 0), min(size + doubt, self.epsilon)
        value = scale + 2 * (fit.objective - fit.gap) / scale
        return _Tangent(scale, value, 1 - most**2, 1 - least**2)


def _has_no_outliers(fit: Result, errors: Floats, shares: Floats, delta: float) -> bool:
    """Whether the optimum of a least-squares fit is proven to be Huber's too."""
    doubts = np.sqrt(2 * fit.gap / shares[shares > 0])
    return bool((np.abs(errors[shares > 0]) + doubts <= delta).all())


class ScaledFit(NamedTuple):
    result: Result  # with the joint objective and gap, for each unit of weight
    scale: float
    errors: Floats


class _Search:
    """What the fits so far say about the scale."""

    def __init__(self, tol: float, spread: float) -> None:
        self.precision = math.sqrt(max(tol, 1e-16)) / 10  # as that of a ridge's coefficients
        self._small = 10 * self.precision * spread  # below which the precision is of this instead
        self.low, self.high = 0.0, math.inf
        self._tangents: list[_Tangent] = []
        self._pulls: list[float] = []  # the logarithm of the errors' best scale over the fit's

    def add(self, tangent: _Tangent, best: float, objective: float) -> tuple[float, float]:
        """Returns the gap, and how far the scale is from rest in units of the precision."""
        self._tangents.append(tangent)
        self._pulls.append(math.log(best / tangent.scale) if best else -_LONGEST_STEP)
        if tangent.most_slope < 0:
            self.low = max(self.low, tangent.scale)
        # The best scale is one of the objective's terms, and so at most that.
        self.high = min(
            self.high, objective, tangent.scale if tangent.least_slope > 0 else math.inf
        )
        bound = max(0, *(one.least_within(self.low, self.high) for one in self._tangents))
        drift = abs(best - tangent.scale) / max(tangent.scale, self._small) / self.precision
        return max(objective - bound, 0), drift

    def next_scale(self) -> float:
        """A secant step to where the errors' best scale is the one that they were fitted at. It
        goes a little beyond, since the proof needs a fit on either side."""
        scale, pull, rate = self._tangents[-1].scale, self._pulls[-1], 1.0
        if len(self._pulls) > 1 and (moved := math.log(scale / self._tangents[-2].scale)):
            rate = min(max((self._pulls[-2] - pull) / moved, 1e-3), 2)
        beyond = self.precision / 2
        step = math.copysign(min(abs(pull) / rate + beyond, max(abs(pull), _LONGEST_STEP)), pull)
        if abs(step) < 2 * beyond:
            step = beyond if self.high - scale > scale - self.low else -beyond
        # Far below what counts as 0, a fit would only meet rounding.
        wanted = max(scale * math.exp(step), min(scale / 10, beyond * self._small))
        is_inside = self.low < wanted < self.high
        return wanted if is_inside else (math.sqrt(self.low * self.high) or self.high / 2)


def _warn_of_gap(relative_gap: float, tol: float, is_spent: bool) -> None:
    state = "before it had settled to" if relative_gap <= tol else "short of"
    remedy = "raise max_epochs" if is_spent else "raise tol, or raise lambd"
    message = f"The fit stopped at a relative gap of {relative_gap:.1e}, {state} tol={tol:g}"
    warn_of_ending(f"{message}: {remedy}.", "", None)


def fit_with_scale(
    data: Data, epsilon: float, alpha: float, settings: dict[str, Any], start: Any
) -> ScaledFit:
    """`settings` are keywords of `solve`. `start` is None, or has coef, intercept and scale."""
    X, y, total = data.X, data.y, data.total_weight
    loss = _Loss((np.ones(len(y)) if data.weights is None else data.weights) / total, epsilon)
    tol, budget = settings["tol"], settings["max_epochs"]
    errors = y - np.median(y) * settings["fit_intercept"]
    spread = loss.best_scale(errors)
    null = loss.value(errors, spread) or abs(float(y[0])) or 1.0
    search, scale = _Search(tol, spread or null), getattr(start, "scale", 0.0) or spread or null
    finest = 1e-2 * search.precision**2  # the tol at which a fit tells the slope of g so well
    fit_tol, epochs, idle, records = max(_ROUGHEST_TOL, finest), 0.0, 0, (math.inf, math.inf)
    # A wide X mostly fits every row, and least squares gets there far sooner than a sharp loss.
    is_square = X.shape[1] + 1 >= np.count_nonzero(loss.shares)
    for _ in range(_MOST_ROUNDS):
        keywords: dict[str, Any] = settings | {
            "lambd": alpha * scale / total,
            "tol": fit_tol,
            "init": start,
        }
        keywords |= {} if is_square else {"loss": "huber", "delta": epsilon * scale}
        keywords["max_epochs"] = None if budget is None else max(budget - epochs, 0)
        with muted():
            start = fit = solve(X, y, sample_weight=data.weights, **keywords)
        epochs += fit.epochs
        errors = y - scores_of(X, fit.coef, fit.intercept, None, settings["n_threads"])
        if is_square and not _has_no_outliers(fit, errors, loss.shares, epsilon * scale):
            is_square = False
            continue
        best = loss.best_scale(errors)
        objective = loss.value(errors, best) + alpha / total * float(np.square(fit.coef).sum())
        gap, drift = search.add(loss.tangent(fit, errors, scale), best, objective)
        relative_gap = gap / max(objective, EXACT_FIT * null)
        is_fine = fit.relative_gap <= tol and (fit_tol <= tol or is_square)
        converged = objective == 0 or (relative_gap <= tol and is_fine and drift <= 1)
        idle = 0 if gap < 0.9 * records[0] or drift < 0.9 * records[1] else idle + 1
        records = min(records[0], gap), min(records[1], drift)
        is_spent = budget is not None and epochs >= budget
        if converged or is_spent or idle == _MOST_IDLE_ROUNDS:
            break
        before, scale = scale, search.next_scale()
        fit_tol = max(min(fit_tol, _ROUGHEST_TOL * math.log(scale / before) ** 2), finest)
        if relative_gap <= tol:
            fit_tol = min(fit_tol, tol)
    if not converged:
        _warn_of_gap(relative_gap, tol, is_spent)
    joint = replace(fit, objective=objective, gap=gap, relative_gap=relative_gap, epochs=epochs)
    return ScaledFit(replace(joint, converged=converged), best, errors)
