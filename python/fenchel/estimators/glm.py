"""The generalised linear model of the LEMO paper, section 3.1."""

from dataclasses import KW_ONLY
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import r2_score
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.metaestimators import available_if

from fenchel._arrays import Floats, on_host
from fenchel._checks import fraction, non_negative, one_of
from fenchel._data import Data, read_data
from fenchel.estimators._base import (
    LinearModel,
    Method,
    accuracy,
    common_settings,
    parameters,
    probabilities,
)
from fenchel.estimators._problems import Problem, mean_loss
from fenchel.results import Result, predictions_of

# Each family's loss, and its multiple of solve's loss of that name.
_FAMILIES = {
    "gaussian": ("square", 2),
    "binomial": ("logistic", 1),
    "laplacian": ("absolute", 1),
    "poisson": ("poisson", 1),
}


def _classifies(model: "GLM") -> bool:
    return isinstance(model.family, str) and model.family == "binomial"


def _if_binomial(method: Method) -> Method:
    return cast(Method, available_if(_classifies)(method))


@parameters
class GLM(LinearModel):
    """Minimises the mean loss + lambda_ ((1 - alpha) ‖w‖² / 2 + alpha ‖w‖₁).

    The loss at z = x.w + b is (y - z)² for the family "gaussian", log(1 + exp(-y z)) for
    "binomial", |y - z| for "laplacian" and exp(z) - y z for "poisson". A binomial model is a
    classifier, one-vs-all beyond two classes, and any other is a regressor.

    `tol` is a relative duality gap, and `max_iters` a limit on the passes over X. `dual_gap_` is a
    proven bound on the distance from `objective_` to the minimum.
    """

    family: str = "gaussian"
    lambda_: float = 1e-4
    alpha: float = 0.0
    max_iters: int | None = None
    tol: float = 1e-6
    verbose: bool = False
    _: KW_ONLY
    fit_intercept: bool = True
    solver: str = "auto"
    warm_start: bool = False
    random_state: Any = None
    n_jobs: int | None = None

    def _family(self) -> tuple[str, int]:
        return _FAMILIES[one_of("family", self.family, tuple(_FAMILIES))]

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Fit to a relative duality gap of `tol`. `offset` is added to z."""
        self._family()
        data = read_data(X, y, sample_weight, classify=_classifies(self), multi_output=False)
        return self._fit(data, self._problems(data), offset=offset)

    def _problems(self, data: Data) -> list[Problem]:
        loss, scale = self._family()
        strength = non_negative("lambda_", self.lambda_) / scale
        return [
            mean_loss(data, loss, strength, fraction("alpha", self.alpha))._replace(scale=scale)
        ]

    def _settings(self) -> dict[str, Any]:
        return common_settings(self, "max_iters") | {"solver": self.solver}

    def _threads(self) -> int | None:
        return self.n_jobs

    def _count_outputs(self, data: Data) -> int:
        return 1 if data.classes is None or len(data.classes) == 2 else len(data.classes)

    def _keep(self, data: Data, results: list[Result], gaps: list[float]) -> None:
        super()._keep(data, results, gaps)
        self.objective_ = self._family()[1] * results[0].objective
        self.__dict__.pop("classes_", None)
        if data.classes is not None:
            self.classes_ = data.classes
            self.coef_, self.intercept_ = np.atleast_2d(self.coef_), np.atleast_1d(self.intercept_)

    def _linear(self, X: Any, offset: Any) -> Floats:
        scores = self._scores(X, offset)
        return scores[:, 0] if scores.shape[1:] == (1,) else scores

    def predict(self, X: Any, offset: Any = None) -> NDArray[Any]:
        """The likeliest class, the median for "laplacian", and otherwise the mean."""
        scores = self._linear(X, offset)
        return predictions_of(scores, self._family()[0], getattr(self, "classes_", None))

    @_if_binomial
    def decision_function(self, X: Any, offset: Any = None) -> Floats:
        """A score for each class; of two classes, one score that is positive for the larger."""
        return self._linear(X, offset)

    @_if_binomial
    def predict_proba(self, X: Any, offset: Any = None) -> Floats:
        """The probability of each class. Those of one-vs-all are normalised to sum to 1."""
        return probabilities(self._scores(X, offset), "logistic")

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """The accuracy of a binomial model, and R² for any other."""
        predicted = self.predict(X, offset)
        if _classifies(self):
            return accuracy(predicted, y, sample_weight)
        return float(r2_score(on_host(y), predicted, sample_weight=on_host(sample_weight)))

    def __sklearn_is_fitted__(self) -> bool:  # scikit-learn would take lambda_ for a fitted value
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.target_tags.positive_only = self.family == "poisson"
        if _classifies(self):
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags
