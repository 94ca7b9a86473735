"""The four estimators of the Cyanure paper, which take any of solve's losses and penalties."""

from dataclasses import KW_ONLY, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fenchel._arrays import Floats
from fenchel._data import Data
from fenchel._native import core
from fenchel.estimators._base import (
    Classifier,
    LinearModel,
    Regressor,
    if_probabilistic,
    parameters,
)
from fenchel.estimators._problems import Problem, signs_of
from fenchel.results import Result


@parameters
class _AnyProblem(LinearModel):
    loss: str = "square"
    penalty: str = "l2"
    _: KW_ONLY
    lambd: float | None = None
    lambd2: float = 0.0
    lambd3: float = 0.0
    fit_intercept: bool = True
    penalty_factor: Any = None
    groups: Any = None
    bounds: Any = None
    standardize: bool = False
    quantile: float = 0.5
    delta: float = 1.0
    power: float = 1.5
    theta: float = 1.0
    epsilon: float = 0.0
    solver: str = "auto"
    solver_options: Any = None
    tol: float = 1e-6
    max_epochs: float | None = None
    check_every: float | None = None
    init: Any = None
    n_threads: int | None = None
    random_state: Any = 0
    verbose: bool = False
    callback: Any = None
    warm_start: bool = False

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        lambd: float | None = None,
        lambd2: float | None = None,
        lambd3: float | None = None,
        solver: str | None = None,
        tol: float | None = None,
        nepochs: float | None = None,
        it0: float | None = None,
    ) -> Self:
        """Fit to a relative duality gap of `tol`. X and y are left unchanged.

        The keywords from lambd on replace the estimator's parameters for this call alone.
        nepochs is max_epochs, and it0 is check_every.
        """
        given = locals() | {"max_epochs": nepochs, "check_every": it0}
        overrides = {name: given[name] for name in _SOLVE_KEYWORDS if given.get(name) is not None}
        data = self._read(X, y, sample_weight)
        return self._fit(data, self._problems(data), offset=offset, **overrides)

    def _problems(self, data: Data) -> list[Problem]:
        return [Problem(self._targets(data), {"sample_weight": data.weights})]

    def _targets(self, data: Data) -> NDArray[Any]:
        raise NotImplementedError

    def _settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _SOLVE_KEYWORDS}

    def _loss(self, classes: Any) -> str:
        return self.loss

    def _threads(self) -> int | None:
        return self.n_threads

    def _keep(self, data: Data, results: list[Result], gaps: list[float]) -> None:
        super()._keep(data, results, gaps)
        self.objective_ = results[0].objective


_SOLVE_KEYWORDS = [field.name for field in fields(_AnyProblem) if field.name != "warm_start"]


class _AnyClassifier(Classifier, _AnyProblem):
    def _targets(self, data: Data) -> NDArray[Any]:
        if self.loss == "square":
            return signs_of(data)
        if not core.classifies(self.loss):
            raise ValueError(f"loss {self.loss!r} does not classify: use Regression")
        return data.y

    def decision_function(self, X: Any, *, offset: Any = None) -> Floats:
        """A score for each class; of two classes, one score that is positive for the larger."""
        return self._decisions(X, offset)

    def predict(self, X: Any, *, offset: Any = None) -> NDArray[Any]:
        """The class with the highest score."""
        return self._predict(X, offset)

    @if_probabilistic
    def predict_proba(self, X: Any, *, offset: Any = None) -> Floats:
        """The probability of each class. Those of one-vs-all are normalised to sum to 1."""
        return self._probabilities(X, offset)


class _AnyRegressor(Regressor, _AnyProblem):
    def _targets(self, data: Data) -> NDArray[Any]:
        if core.classifies(self.loss):
            raise ValueError(
                f"loss {self.loss!r} classifies: use BinaryClassifier or MultiClassifier"
            )
        return data.y

    def predict(self, X: Any, *, offset: Any = None) -> Floats:
        """The fitted mean or quantile."""
        return self._predict(X, offset)


@parameters
class BinaryClassifier(_AnyClassifier):
    """A classifier for two classes. The parameters are those of `solve`, and warm_start.

    The loss "square" fits targets of -1 and +1.
    """

    loss: str = "logistic"

    def _targets(self, data: Data) -> NDArray[Any]:
        if data.y.max() > 1:
            raise ValueError(
                "Only binary classification is supported. "
                f"y has {data.y.max() + 1} classes: use MultiClassifier"
            )
        return super()._targets(data)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


@parameters
class MultiClassifier(_AnyClassifier):
    """A classifier for any number of classes. The parameters are those of `solve`, and warm_start.

    Every loss but "multiclass-logistic" sets each class against the rest, and also takes a y with a
    column of 0 and 1 for each label.
    """

    _multi_label = True

    loss: str = "multiclass-logistic"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self.loss != "multiclass-logistic"
        return tags


class Regression(_AnyRegressor):
    """A regression on one target. The parameters are those of `solve`, and warm_start."""


class MultiVariateRegression(_AnyRegressor):
    """A regression on several targets. The parameters are those of `solve`, and warm_start."""

    _multi_output = True


def as_estimator(
    loss: str, classes: Any, coef: Floats, intercept: Any, is_multi_label: bool
) -> Any:
    """An estimator to hand to a scorer. coef is (p,) or (p, k)."""
    model: Any = MultiVariateRegression(loss) if classes is None else MultiClassifier(loss)
    model.coef_, model.intercept_, model.n_features_in_ = coef.T, intercept, len(coef)
    if classes is not None:
        model.coef_, model.intercept_ = np.atleast_2d(coef.T), np.atleast_1d(intercept)
        model.classes_, model._is_multi_label = classes, is_multi_label
    return model
