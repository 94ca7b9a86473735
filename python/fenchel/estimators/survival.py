"""Cox's proportional hazards model."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np

from fenchel._arrays import Floats, Labels, as_array, as_floats
from fenchel._checks import fraction, non_negative, require_finite, require_rows
from fenchel._data import Data, read_weights
from fenchel._native import core
from fenchel._survival import as_survival, concordance, survival_keywords
from fenchel.estimators._base import LinearModel, parameters
from fenchel.estimators._problems import Problem, mean_loss


@parameters
class CoxRegressor(LinearModel):
    """Minimises the negative log partial likelihood over the sum of the weights
    + alpha (l1_ratio ‖w‖₁ + (1 - l1_ratio) ‖w‖² / 2).

    y has the columns (time, event) or (start, stop, event), or is scikit-survival's record array.

    Parameters
    ----------
    alpha, l1_ratio : the penalty, as in `ElasticNet`
    ties : "efron" or "breslow"
    penalty_factor, standardize, solver, tol : as in `solve`
    max_iter : a limit on the passes over X

    Attributes
    ----------
    coef_ : the logarithms of the hazard ratios. There is no intercept.
    baseline_ : for each stratum, or for None, the times of its events and the logarithm of the
        cumulative hazard of a score of 0 at each
    dual_gap_ : a proven bound on the distance from the objective to its minimum
    """

    _multi_output = True  # y has several columns

    alpha: float = 0.0
    l1_ratio: float = 0.0
    ties: str = "efron"
    _: KW_ONLY
    penalty_factor: Any = None
    standardize: bool = False
    solver: str = "auto"
    tol: float = 1e-6
    max_iter: int | None = None
    warm_start: bool = False
    random_state: Any = None
    verbose: int = 0
    n_jobs: int | None = None

    @property
    def fit_intercept(self) -> bool:
        return False

    def _loss(self, classes: Any) -> str:
        return "cox"

    def _count_outputs(self, data: Data) -> int:
        return 1

    def _problems(self, data: Data) -> list[Problem]:
        more = {name: getattr(self, name) for name in ("ties", "penalty_factor", "standardize")}
        alpha, l1_ratio = non_negative("alpha", self.alpha), fraction("l1_ratio", self.l1_ratio)
        return [mean_loss(data, "cox", alpha, l1_ratio, **more)]

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, strata: Any = None
    ) -> Self:
        """Fit to a relative duality gap of `tol`. Each of the `strata` has its own baseline."""
        data = self._read(X, as_survival(y), sample_weight)
        self._fit(data, self._problems(data), offset=offset, strata=strata)
        keywords = survival_keywords(self.ties, strata, data.weights)
        codes, times, steps = core.cox_baseline(data.y, keywords, self._scores(X, offset)).T
        codes, firsts = np.unique(codes, return_index=True)
        labels = [None] if strata is None else Labels("strata", strata).decode(codes).tolist()
        pieces = zip(labels, np.split(times, firsts[1:]), np.split(steps, firsts[1:]), strict=True)
        # A stratum without events has no hazard.
        known = [] if strata is None else np.unique(as_array("strata", strata)).tolist()
        self.baseline_ = dict.fromkeys(known, (np.empty(0), np.empty(0))) | {
            label: (own, np.logaddexp.accumulate(logs)) for label, own, logs in pieces
        }
        return self

    def predict(self, X: Any, offset: Any = None) -> Floats:
        """The scores X coef + offset, which are logarithms of relative hazards."""
        return self._scores(X, offset)

    def predict_survival(
        self, X: Any, times: Any, offset: Any = None, strata: Any = None
    ) -> Floats:
        """The probability that each row has no event up to each time, of shape (n, len(times)).

        It is exp(-cumulative hazard), with Breslow's estimate of that or its like for Efron's ties.
        """
        scores, times = self._scores(X, offset), as_floats("times", times)
        require_finite("times", times[~np.isinf(times)])
        labels = self._strata_of(strata, len(scores))
        places = {label: place for place, label in enumerate(set(labels))}
        hazards = np.empty((len(places), len(times)))
        for label, place in places.items():
            if label not in self.baseline_:
                raise ValueError(f"strata has {label!r}, which the fit did not see")
            own, logs = self.baseline_[label]
            hazards[place] = np.r_[-np.inf, logs][np.searchsorted(own, times, side="right")]
        with np.errstate(over="ignore"):
            survival: Floats = np.exp(
                -np.exp(hazards[[places[label] for label in labels]] + scores[:, None])
            )
        return survival

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, strata: Any = None
    ) -> float:
        """Harrell's concordance, over the pairs within each stratum."""
        scores, y = self._scores(X, offset), as_survival(y)
        self._strata_of(strata, len(scores))
        require_rows("y", y, len(scores))
        weights = read_weights(sample_weight, len(y))
        return concordance(y, scores, survival_keywords(self.ties, strata, weights))

    def _strata_of(self, strata: Any, n: int) -> list[Any]:
        if strata is None:
            if None not in self.baseline_:
                raise ValueError(
                    "the model was fitted with strata, so it needs those of these rows"
                )
            return [None] * n
        labels = as_array("strata", strata).ravel()
        require_rows("strata", labels, n)
        return list(labels.tolist())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
