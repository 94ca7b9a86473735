"""scikit-learn's regressors whose losses grow slowly, or not at all near the fit."""

from dataclasses import KW_ONLY
from types import SimpleNamespace
from typing import Any, Self

import numpy as np

from fenchel._checks import non_negative, one_of, positive, require_finite
from fenchel._data import Data
from fenchel._progress import Bar
from fenchel._warnings import in_terms_of
from fenchel.estimators._base import DropIn, Regressor, parameters
from fenchel.estimators._concomitant import fit_with_scale
from fenchel.estimators._problems import Problem, summed_loss, warn_of_intercept_scaling
from fenchel.results import Result


@parameters
class HuberRegressor(Regressor, DropIn):
    """Minimises sum_i s_i (scale + scale H(r_i / scale)) + alpha ‖w‖², over the scale too.

    H(z) is z² up to `epsilon`, and 2 epsilon |z| - epsilon² beyond. `tol` is a relative duality
    gap, and `dual_gap_` a proven bound on the distance to the minimum of this joint problem.

    Attributes
    ----------
    scale_ : the best scale for the fitted errors; 0 or tiny if most rows can be fitted exactly
    outliers_ : for each row, whether its error is beyond `epsilon` times the scale
    """

    _: KW_ONLY
    epsilon: float = 1.35
    alpha: float = 0.0001
    warm_start: bool = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to a relative duality gap of `tol`. X and y are left unchanged."""
        if non_negative("epsilon", self.epsilon) < 1:
            raise ValueError(f"epsilon must be at least 1, but it is {self.epsilon}")
        alpha, data = non_negative("alpha", self.alpha), self._read(X, y, sample_weight)
        require_finite("y", data.y)
        start = None
        if self._can_start_warm(data):
            scale = getattr(self, "scale_", 0.0)
            start = SimpleNamespace(coef=self.coef_, intercept=self.intercept_, scale=scale)
        with Bar(), in_terms_of(vars(self), data.named_X):
            fit = fit_with_scale(data, self.epsilon, alpha, self._settings(), start)
        self._keep(data, [fit.result], [data.total_weight * fit.result.gap])
        self.scale_ = np.float64(fit.scale)
        self.outliers_ = np.abs(fit.errors) > self.epsilon * fit.scale
        return self


@parameters
class LinearSVR(Regressor, DropIn):
    """Minimises C sum_i s_i max(0, |y_i - z_i| - epsilon)^q + ‖w‖² / 2.

    q is 1 for "epsilon_insensitive" and 2 for "squared_epsilon_insensitive". The parameters and
    attributes are scikit-learn's, except that `tol` is a relative duality gap and the intercept is
    not penalised. `dual_gap_` is a proven bound on the distance to the minimum.
    """

    _: KW_ONLY
    epsilon: float = 0.0
    C: float = 1.0
    loss: str = "epsilon_insensitive"
    dual: bool | str = "auto"
    intercept_scaling: float = 1.0

    def _problems(self, data: Data) -> list[Problem]:
        one_of("dual", self.dual, ("auto", True, False))
        warn_of_intercept_scaling(self)
        loss = one_of("loss", self.loss, ("epsilon_insensitive", "squared_epsilon_insensitive"))
        C = positive("C", self.C) * (2 if loss.startswith("squared") else 1)  # solve halves it
        epsilon = non_negative("epsilon", self.epsilon)
        return [summed_loss(data, loss.replace("_", "-"), C, 0, epsilon=epsilon)]

    def _keep(self, data: Data, results: list[Result], gaps: list[float]) -> None:
        super()._keep(data, results, gaps)
        self.intercept_ = np.atleast_1d(self.intercept_)
