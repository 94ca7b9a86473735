# The public names. `__init__.py` reads this file, and imports each when it is first used.

from . import linear_model, optimize, plot
from ._audit import audit
from ._certify import certify
from ._native import show_config
from ._path import path
from ._preprocess import preprocess
from ._solve import solve
from .columns import Columns
from .cross_validation import CrossValidationResult, cross_validate_path
from .estimators.classification import LinearSVC, LogisticRegression
from .estimators.cross_validated import (
    ElasticNetCV,
    LassoCV,
    LogisticRegressionCV,
    MultiTaskElasticNetCV,
    MultiTaskLassoCV,
)
from .estimators.cyanure import (
    BinaryClassifier,
    MultiClassifier,
    MultiVariateRegression,
    Regression,
)
from .estimators.glm import GLM
from .estimators.low_rank import LowRankModel
from .estimators.low_rank_cv import LowRankModelCV
from .estimators.paths import enet_path, lasso_path
from .estimators.regression import (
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
from .estimators.ridge import RidgeClassifier, RidgeClassifierCV, RidgeCV
from .estimators.robust import HuberRegressor, LinearSVR
from .estimators.survival import CoxRegressor
from .results import Certificate, PathResult, Progress, Result, Stage, Traffic
from .summary import Summary, summarize

__version__: str

__all__ = [
    "GLM",
    "BinaryClassifier",
    "Certificate",
    "Columns",
    "CoxRegressor",
    "CrossValidationResult",
    "ElasticNet",
    "ElasticNetCV",
    "GammaRegressor",
    "HuberRegressor",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LinearSVC",
    "LinearSVR",
    "LogisticRegression",
    "LogisticRegressionCV",
    "LowRankModel",
    "LowRankModelCV",
    "MultiClassifier",
    "MultiTaskElasticNet",
    "MultiTaskElasticNetCV",
    "MultiTaskLasso",
    "MultiTaskLassoCV",
    "MultiVariateRegression",
    "PathResult",
    "PoissonRegressor",
    "Progress",
    "QuantileRegressor",
    "Regression",
    "Result",
    "Ridge",
    "RidgeCV",
    "RidgeClassifier",
    "RidgeClassifierCV",
    "Stage",
    "Summary",
    "Traffic",
    "TweedieRegressor",
    "audit",
    "certify",
    "cross_validate_path",
    "enet_path",
    "lasso_path",
    "linear_model",
    "optimize",
    "path",
    "plot",
    "preprocess",
    "show_config",
    "solve",
    "summarize",
]
