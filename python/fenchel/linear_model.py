"""Every public name of `sklearn.linear_model`: ours where there is one, and otherwise its own."""

from sklearn import linear_model as _theirs
from sklearn.linear_model import *  # noqa: F403

from fenchel.estimators.classification import LogisticRegression
from fenchel.estimators.cross_validated import (
    ElasticNetCV,
    LassoCV,
    LogisticRegressionCV,
    MultiTaskElasticNetCV,
    MultiTaskLassoCV,
)
from fenchel.estimators.paths import enet_path, lasso_path
from fenchel.estimators.regression import (
    ElasticNet,
    GammaRegressor,
    Lasso,
    LinearRegression,
    MultiTaskElasticNet,
    MultiTaskLasso,
    PoissonRegressor,
    QuantileRegressor,
    Ridge,
    TweedieRegressor,
)
from fenchel.estimators.ridge import RidgeClassifier, RidgeClassifierCV, RidgeCV
from fenchel.estimators.robust import HuberRegressor

__all__ = [
    "ElasticNet",
    "ElasticNetCV",
    "GammaRegressor",
    "HuberRegressor",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticRegression",
    "LogisticRegressionCV",
    "MultiTaskElasticNet",
    "MultiTaskElasticNetCV",
    "MultiTaskLasso",
    "MultiTaskLassoCV",
    "PoissonRegressor",
    "QuantileRegressor",
    "Ridge",
    "RidgeCV",
    "RidgeClassifier",
    "RidgeClassifierCV",
    "TweedieRegressor",
    "enet_path",
    "lasso_path",
]
__all__ += [name for name in _theirs.__all__ if name not in __all__]
