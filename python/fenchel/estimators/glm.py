"""The generalised linear model of the LEMO paper, section 3.1."""

from dataclasses import KW_ONLY
from typing import Any, Self, cast

from numpy.typing import NDArray
from sklearn.metrics import r2_score
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.metaestimators import available_if

from fenchel._arrays import Floats, on_host
from fenchel._checks import fraction, non_negative, one_of
from fenchel._data import Data
from fenchel.estimators._base import LinearModel, accuracy, parameters
from fenchel.estimators._problems import Problem, mean_loss
from fenchel.results import Result

# Each family's loss, and its multiple of solve's loss of that name.
_FAMILIES = {
    "gaussian": ("square", 2),
    "binomial": ("logistic", 1),
    "laplacian": ("absolute", 1),
    "poisson": ("poisson", 1),
    "gamma": ("gamma", 1),
    "tweedie": ("tweedie", 1),
    "negative-binomial": ("negative-binomial", 1),
}
# The parameter that a family reads. The others ignore it, so that a search may vary both.
_PARAMETERS = {"tweedie": "power", "negative-binomial": "theta"}


def _if_binomial[Method](method: Method) -> Method:
    return cast(Method, available_if(lambda model: model._classifies())(method))


@parameters
class GLM(LinearModel):
    """Minimises the mean loss + lambda_ ((1 - alpha) ‖w‖² / 2 + alpha ‖w‖₁).

    The loss at z = x.w + b is (y - z)² for the family "gaussian", log(1 + exp(-y z)) for
    "binomial", |y - z| for "laplacian" and exp(z) - y z for "poisson". The families "gamma",
    "tweedie" (with `power`) and "negative-binomial" (with `theta`) have `solve`'s losses of those
    names. A binomial model is a classifier, one-vs-all beyond two classes, and any other is a
    regressor. `penalty_factor` multiplies each feature's penalty, as in `solve`.

    `tol` is a relative duality gap, and `max_iters` a limit on the passes over X. `dual_gap_` is a
    proven bound on the distance from `objective_` to the minimum.
    """

    _limit = "max_iters"

    family: str = "gaussian"
    lambda_: float = 1e-4
    alpha: float = 0.0
    max_iters: int | None = None
    tol: float = 1e-6
    verbose: bool = False
    _: KW_ONLY
    power: float = 1.5
    theta: float = 1.0
    penalty_factor: Any = None
    fit_intercept: bool = True
    solver: str = "auto"
    warm_start: bool = False
    random_state: Any = None
    n_jobs: int | None = None

    def _family(self) -> tuple[str, int]:
        return _FAMILIES[one_of("family", self.family, tuple(_FAMILIES))]

    def _loss(self, classes: Any) -> str:
        return self._family()[0]

    def _classifies(self) -> bool:
        return isinstance(self.family, str) and self.family == "binomial"

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Fit to a relative duality gap of `tol`. `offset` is added to z."""
        self._family()
        data = self._read(X, y, sample_weight)
        return self._fit(data, self._problems(data), offset=offset)

    def _problems(self, data: Data) -> list[Problem]:
        loss, scale = self._family()
        strength = non_negative("lambda_", self.lambda_) / scale
        more = {"penalty_factor": self.penalty_factor}
        for family, name in _PARAMETERS.items():
            value = non_negative(name, getattr(self, name))
            if family == self.family:
                more[name] = value
        return [mean_loss(data, loss, strength, fraction("alpha", self.alpha), scale, **more)]

    def _keep(self, data: Data, results: list[Result], gaps: list[float]) -> None:
        super()._keep(data, results, gaps)
        self.objective_ = self._family()[1] * results[0].objective

    def predict(self, X: Any, offset: Any = None) -> NDArray[Any]:
        """The likeliest class, the median for "laplacian", and otherwise the mean."""
        return self._predict(X, offset)

    @_if_binomial
    def decision_function(self, X: Any, offset: Any = None) -> Floats:
        """A score for each class; of two classes, one score that is positive for the larger."""
        return self._decisions(X, offset)

    @_if_binomial
    def predict_proba(self, X: Any, offset: Any = None) -> Floats:
        """The probability of each class. Those of one-vs-all are normalised to sum to 1."""
        return self._probabilities(X, offset)

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """The accuracy of a binomial model, and R² for any other."""
        predicted = self.predict(X, offset)
        if self._classifies():
            return accuracy(predicted, y, sample_weight)
        return float(r2_score(on_host(y), predicted, sample_weight=on_host(sample_weight)))

    def __sklearn_is_fitted__(self) -> bool:  # scikit-learn would take lambda_ for a fitted value
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.target_tags.positive_only = self.family in ("poisson", "gamma", *_PARAMETERS)
        if self._classifies():
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags
