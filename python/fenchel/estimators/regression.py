"""scikit-learn's linear regressors.

Their parameters and attributes are scikit-learn's, except that `tol` is a relative duality gap.
`dual_gap_` is a proven bound on the distance to the minimum of the objective that each states.
"""

from dataclasses import KW_ONLY
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
from sklearn.metrics import d2_tweedie_score
from sklearn.utils.metadata_routing import UNUSED

from fenchel._arrays import Floats, as_floats, on_host
from fenchel._checks import fraction, non_negative, one_of
from fenchel._data import Data
from fenchel.estimators._base import DropIn, Regressor, iterations, parameters
from fenchel.estimators._problems import Problem, least_squares, mean_loss
from fenchel.results import Result


def _each_target(problems: list[Problem]) -> list[Problem]:
    """Gives the c-th problem the c-th column of y alone."""
    return [part._replace(y=part.y[:, c], outputs=c) for c, part in enumerate(problems)]


@parameters
class _SparseRegressor(Regressor, DropIn):
    _: KW_ONLY
    copy_X: bool = True
    selection: str = "cyclic"

    def _settings(self) -> dict[str, Any]:
        one_of("selection", self.selection, ("cyclic", "random"))
        return super()._settings()

    @property
    def sparse_coef_(self) -> Any:
        """`coef_` as a sparse array."""
        return sp.csr_array(np.atleast_2d(self.coef_))


@parameters
class _ElasticNet(_SparseRegressor):
    _multi_output = True
    __metadata_request__fit: ClassVar[dict[str, Any]] = {"check_input": UNUSED}

    alpha: float = 1.0
    _: KW_ONLY
    positive: bool = False
    warm_start: bool = False
    precompute: Any = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Fit each target to a relative duality gap of `tol`. The input is always checked."""
        return super().fit(X, y, sample_weight)

    def _problems(self, data: Data) -> list[Problem]:
        l1_ratio = fraction("l1_ratio", getattr(self, "l1_ratio", 1.0))
        problem = least_squares(data, non_negative("alpha", self.alpha), l1_ratio, self.positive)
        return [problem] if data.y.ndim == 1 else _each_target([problem] * data.y.shape[1])

    def _keep(self, data: Data, results: list[Result], gaps: list[float]) -> None:
        super()._keep(data, results, gaps)
        if data.y.ndim == 2:
            self.intercept_ = np.atleast_1d(self.intercept_)
        if len(results) > 1:
            self.dual_gap_ = np.array(gaps)
            self.n_iter_ = [iterations(result.epochs) for result in results]


class Lasso(_ElasticNet):
    """Minimises ‖y - X w - b‖² / (2 n) + alpha ‖w‖₁, to a relative duality gap of `tol`."""


@parameters
class ElasticNet(_ElasticNet):
    """Minimises ‖y - X w - b‖² / (2 n) + alpha (l1_ratio ‖w‖₁ + (1 - l1_ratio) ‖w‖² / 2)."""

    _: KW_ONLY
    l1_ratio: float = 0.5


@parameters
class MultiTaskLasso(_SparseRegressor):
    """Minimises ‖Y - X W - b‖² / (2 n) + alpha sum_j ‖W[j]‖, so all tasks share their features."""

    _multi_output = True

    alpha: float = 1.0
    _: KW_ONLY
    warm_start: bool = False

    def _problems(self, data: Data) -> list[Problem]:
        if data.y.ndim == 1:
            raise ValueError("y must have a column for each task: for one task, use Lasso")
        return [mean_loss(data, "square", non_negative("alpha", self.alpha), 1, penalty="l1l2")]

    def _keep(self, data: Data, results: list[Result], gaps: list[float]) -> None:
        super()._keep(data, results, gaps)
        self.eps_ = self.tol * results[0].objective

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.single_output = False
        return tags


@parameters
class Ridge(Regressor, DropIn):
    """Minimises ‖y - X w - b‖² + alpha ‖w‖². alpha is a number, or one for each target."""

    _multi_output = True
    _foreign_solvers = ("svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs")

    alpha: Any = 1.0
    _: KW_ONLY
    positive: bool = False
    solver: str = "auto"
    copy_X: bool = True

    def _problems(self, data: Data) -> list[Problem]:
        alphas, targets = as_floats("alpha", self.alpha), self._count_outputs(data)
        if len(alphas) not in (1, targets):
            raise ValueError(f"alpha has {len(alphas)} entries, but y has {targets} targets")
        total = data.total_weight
        problems = [
            least_squares(data, non_negative("alpha", alpha) / total, 0, self.positive)
            for alpha in alphas
        ]
        problems = [problem._replace(scale=2 * total) for problem in problems]
        return problems if len(problems) == 1 else _each_target(problems)

    def _keep(self, data: Data, results: list[Result], gaps: list[float]) -> None:
        super()._keep(data, results, gaps)
        targets = self._count_outputs(data)
        self.n_iter_ = np.full(targets, self.n_iter_)
        if targets == 1:
            self.coef_ = self.coef_.ravel()


@parameters
class QuantileRegressor(Regressor, DropIn):
    """Minimises the mean pinball loss at `quantile` + alpha ‖w‖₁."""

    _foreign_solvers = ("highs", "highs-ds", "highs-ipm", "interior-point", "revised simplex")

    _: KW_ONLY
    quantile: float = 0.5
    alpha: float = 1.0
    solver: str = "highs"
    solver_options: Any = None

    def _problems(self, data: Data) -> list[Problem]:
        alpha = non_negative("alpha", self.alpha)
        return [mean_loss(data, "quantile", alpha, 1, quantile=self.quantile)]

    def _settings(self) -> dict[str, Any]:
        options = None if self.solver in self._foreign_solvers else self.solver_options
        return super()._settings() | {"solver_options": options}


@parameters
class PoissonRegressor(Regressor, DropIn):
    """Minimises half the mean Poisson deviance + alpha ‖w‖² / 2, with the log link.

    `offset` is added to the linear predictor: for rates, it is the logarithm of the exposure.
    """

    _foreign_solvers = ("lbfgs", "newton-cholesky")

    _: KW_ONLY
    alpha: float = 1.0
    solver: str = "lbfgs"
    warm_start: bool = False

    def _problems(self, data: Data) -> list[Problem]:
        return [mean_loss(data, "poisson", non_negative("alpha", self.alpha), 0)]

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Fit to a relative duality gap of `tol`. X and y are left unchanged."""
        data = self._read(X, y, sample_weight)
        return self._fit(data, self._problems(data), offset=offset)

    def predict(self, X: Any, offset: Any = None) -> Floats:
        """The expected counts."""
        return np.exp(self._scores(X, offset))

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """D², the share of the deviance of the mean count that the model explains."""
        means = self.predict(X, offset)
        weights = on_host(sample_weight)
        return float(d2_tweedie_score(on_host(y), means, sample_weight=weights, power=1))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags
