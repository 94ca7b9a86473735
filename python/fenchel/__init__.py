"""Fast regularised linear models, each with a proven bound on its distance to the optimum."""

from importlib.metadata import version

from fenchel import linear_model, optimize, plot
from fenchel._audit import audit
from fenchel._certify import certify
from fenchel._native import show_config
from fenchel._path import path
from fenchel._preprocess import preprocess
from fenchel._solve import solve
from fenchel.columns import Columns
from fenchel.cross_validation import CrossValidationResult, cross_validate_path
from fenchel.estimators.classification import LinearSVC, LogisticRegression
from fenchel.estimators.cross_validated import (
    ElasticNetCV,
    LassoCV,
    LogisticRegressionCV,
    MultiTaskElasticNetCV,
    MultiTaskLassoCV,
)
from fenchel.estimators.cyanure import (
    BinaryClassifier,
    MultiClassifier,
    MultiVariateRegression,
    Regression,
)
from fenchel.estimators.glm import GLM
from fenchel.estimators.low_rank import LowRankModel
from fenchel.estimators.low_rank_cv import LowRankModelCV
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
from fenchel.estimators.robust import HuberRegressor, LinearSVR
from fenchel.estimators.survival import CoxRegressor
from fenchel.results import Certificate, PathResult, Progress, Result, Stage, Traffic
from fenchel.summary import Summary, summarize

__version__ = version("fenchel")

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
