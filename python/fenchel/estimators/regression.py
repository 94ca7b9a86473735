"""scikit-learn's linear regressors.

Their parameters and attributes are scikit-learn's, except that `tol` is a relative duality gap.
`dual_gap_` is a proven bound on the distance to the minimum of the objective that each states.
"""

from dataclasses import KW_ONLY
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
from sklearn import linear_model
from sklearn.metrics import d2_tweedie_score
from sklearn.utils.metadata_routing import UNUSED

from fenchel._arrays import Floats, as_floats, on_host
from fenchel._checks import fraction, non_negative, number, one_of
from fenchel._data import Data
from fenchel._frames.frame import Frame
from fenchel.estimators._base import GLM_SOLVERS, DropIn, Regressor, iterations, parameters
from fenchel.estimators._direct import finish, set_up
from fenchel.estimators._problems import Problem, least_squares, mean_loss, ridge, shared_features
from fenchel.estimators.paths import enet_path, lasso_path
from fenchel.model_selection._centred import blas_for
from fenchel.model_selection._normal_equations import NormalEquations
from fenchel.results import Result

# The side of the largest square matrix that is formed only to report singular values: 128 MB.
_LARGEST_SPECTRUM = 4000
_LEAST_SINGULAR = 1e-6  # of the first, to count in the rank: scikit-learn's default


def _each_target(problems: list[Problem]) -> list[Problem]:
    """Gives the c-th problem the c-th column of y alone."""
    return [part._replace(y=part.y[:, c], outputs=c) for c, part in enumerate(problems)]


@parameters
class _SparseRegressor(Regressor, DropIn):
    _: KW_ONLY
    copy_X: bool = True
    selection: str = "cyclic"

    path = staticmethod(enet_path)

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

    path = staticmethod(lasso_path)


@parameters
class ElasticNet(_ElasticNet):
    """Minimises ‖y - X w - b‖² / (2 n) + alpha (l1_ratio ‖w‖₁ + (1 - l1_ratio) ‖w‖² / 2)."""

    _: KW_ONLY
    l1_ratio: float = 0.5


@parameters
class _SeveralTasks(_SparseRegressor):
    _multi_output = True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.single_output = False
        return tags


@parameters
class _MultiTask(_SeveralTasks):
    alpha: float = 1.0
    _: KW_ONLY
    warm_start: bool = False

    def _problems(self, data: Data) -> list[Problem]:
        l1_ratio = fraction("l1_ratio", getattr(self, "l1_ratio", 1.0))
        return [shared_features(data, non_negative("alpha", self.alpha), l1_ratio)]

    def _keep(self, data: Data, results: list[Result], gaps: list[float]) -> None:
        super()._keep(data, results, gaps)
        self.eps_ = self.tol * results[0].objective


class MultiTaskLasso(_MultiTask):
    """Minimises ‖Y - X W - b‖² / (2 n) + alpha sum_j ‖W[j]‖, so all tasks share their features."""

    path = staticmethod(lasso_path)


@parameters
class MultiTaskElasticNet(_MultiTask):
    """`MultiTaskLasso` with the penalty alpha (l1_ratio sum_j ‖W[j]‖ + (1 - l1_ratio) ‖W‖² / 2)."""

    _: KW_ONLY
    l1_ratio: float = 0.5


@parameters
class LinearRegression(Regressor, DropIn):
    """Minimises ‖y - X w - b‖². Of several minimisers, it takes the one of least norm.

    Attributes
    ----------
    singular_, rank_ : the singular values of the centred X, and how many exceed 1e-6 of the first
        Only for a dense X with at most 4,000 rows or columns, and not under `positive`.
    """

    _multi_output = True

    _: KW_ONLY
    positive: bool = False
    copy_X: bool = True

    def _problems(self, data: Data) -> list[Problem]:
        return [ridge(data, 0.0, self.positive)]

    def _settings(self) -> dict[str, Any]:
        """RANSACRegressor hands over its own generator, from which the namesake draws nothing."""
        is_shared = isinstance(self.random_state, np.random.RandomState)
        return super()._settings() | ({"random_state": 0} if is_shared else {})

    def _fit(self, data: Data, problems: list[Problem], **overrides: Any) -> Self:
        X, spectrum = data.X, {}
        is_dense = isinstance(X, np.ndarray) or (isinstance(X, Frame) and X.has_only_numbers)
        if is_dense and min(X.shape) <= _LARGEST_SPECTRUM and not self.positive:
            spectrum = self._fit_with_spectrum(data, problems)
        else:
            super()._fit(data, problems)
        for name in ("singular_", "rank_"):
            self.__dict__.pop(name, None)
        self.__dict__.update(spectrum)
        return self

    def _fit_with_spectrum(self, data: Data, problems: list[Problem]) -> dict[str, Any]:
        """At full rank, the matrix that gives the singular values gives the model too."""
        (n, p), Y = data.X.shape, data.y.reshape(len(data.y), -1)
        tol, alphas, fit = self._settings()["tol"], np.zeros(Y.shape[1]), None
        with blas_for(n * p * min(n, p), self.n_jobs), np.errstate(all="ignore"):
            system = set_up(self, NormalEquations, data, Y, alphas)
            values = system.singular_values()
            rank = int((values > _LEAST_SINGULAR * values[0]).sum())
            if 0 < rank == min(n - self.fit_intercept, p):
                fit = system.model(alphas.astype(np.intp), tol)
        if fit is None:
            super()._fit(data, problems)
        else:
            finish(self, data, data._replace(y=Y), alphas, fit)
        return {"singular_": values, "rank_": rank}


# RANSACRegressor knows how many rows to draw only for an instance of that class.
linear_model.LinearRegression.register(LinearRegression)


@parameters
class _Ridge(DropIn):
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
        problems = [ridge(data, non_negative("alpha", alpha), self.positive) for alpha in alphas]
        return problems if len(problems) == 1 else _each_target(problems)

    def _keep(self, data: Data, results: list[Result], gaps: list[float]) -> None:
        super()._keep(data, results, gaps)
        targets = self._count_outputs(data)
        self.n_iter_ = np.full(targets, self.n_iter_)
        if targets == 1:
            self.coef_ = self.coef_.ravel()


class Ridge(Regressor, _Ridge):
    """Minimises ‖y - X w - b‖² + alpha ‖w‖². alpha is a number, or one for each target."""

    _multi_output = True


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
class _DevianceRegressor(Regressor, DropIn):
    """A generalised linear model whose variance is a power of its mean."""

    _foreign_solvers = GLM_SOLVERS

    _: KW_ONLY
    alpha: float = 1.0
    l1_ratio: float = 0.0
    solver: str = "auto"
    warm_start: bool = False

    def _power(self) -> float:
        raise NotImplementedError

    def _loss(self, classes: Any) -> str:
        return {0.0: "square", 1.0: "poisson", 2.0: "gamma"}.get(self._power(), "tweedie")

    def _problems(self, data: Data) -> list[Problem]:
        loss = self._loss(None)
        more = {"power": self._power()} if loss == "tweedie" else {}
        alpha, l1_ratio = non_negative("alpha", self.alpha), fraction("l1_ratio", self.l1_ratio)
        return [mean_loss(data, loss, alpha, l1_ratio, **more)]

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Fit to a relative duality gap of `tol`. X and y are left unchanged."""
        data = self._read(X, y, sample_weight)
        return self._fit(data, self._problems(data), offset=offset)

    def predict(self, X: Any, offset: Any = None) -> Floats:
        """The fitted mean."""
        return self._predict(X, offset)

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """D², the share of the deviance of the mean that the model explains."""
        means = self.predict(X, offset)
        weights, power = on_host(sample_weight), self._power()
        return float(d2_tweedie_score(on_host(y), means, sample_weight=weights, power=power))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = getattr(self, "power", 1) != 0
        return tags


class PoissonRegressor(_DevianceRegressor):
    """Minimises half the mean Poisson deviance + `ElasticNet`'s penalty, with the log link.

    `offset` is added to the linear predictor: for rates, it is the logarithm of the exposure.
    """

    def _power(self) -> float:
        return 1.0


class GammaRegressor(_DevianceRegressor):
    """Minimises half the mean gamma deviance + `ElasticNet`'s penalty, with the log link.

    `offset` is added to the linear predictor.
    """

    def _power(self) -> float:
        return 2.0


@parameters
class TweedieRegressor(_DevianceRegressor):
    """Minimises half the mean Tweedie deviance + `ElasticNet`'s penalty.

    `power` is 0 with the identity link, or from 1 to 2 with the log link. `offset` is added to the
    linear predictor.
    """

    _: KW_ONLY
    power: float = 0.0
    link: str = "auto"

    def _power(self) -> float:
        power = number("power", self.power)
        link = one_of("link", self.link, ("auto", "identity", "log"))
        if (power == 0 and link != "log") or (1 <= power <= 2 and link != "identity"):
            return power
        raise ValueError(
            f"power={power:g} with link={link!r} has no objective that is convex for all "
            "coefficients, and so no proof: use power=0 with the identity link, a power from 1 to "
            "2 with the log link, or scikit-learn's TweedieRegressor"
        )
