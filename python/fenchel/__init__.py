"""Fast regularised linear models, each with a proven bound on its distance to the optimum."""

from importlib.metadata import version

from fenchel import optimize, plot
from fenchel._audit import audit
from fenchel._certify import certify
from fenchel._native import show_config
from fenchel._path import path
from fenchel._preprocess import preprocess
from fenchel._solve import solve
from fenchel.columns import Columns
from fenchel.cross_validation import CrossValidationResult, cross_validate_path
from fenchel.estimators.classification import LinearSVC, LogisticRegression
from fenchel.estimators.cross_validated import ElasticNetCV, LassoCV, LogisticRegressionCV
from fenchel.estimators.cyanure import (
    BinaryClassifier,
    MultiClassifier,
    MultiVariateRegression,
    Regression,
)
from fenchel.estimators.glm import GLM
from fenchel.estimators.low_rank import LowRankModel
from fenchel.estimators.regression import (
    ElasticNet,
    Lasso,
    MultiTaskLasso,
    PoissonRegressor,
    QuantileRegressor,
    Ridge,
)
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
    "Lasso",
    "LassoCV",
    "LinearSVC",
    "LogisticRegression",
    "LogisticRegressionCV",
    "LowRankModel",
    "MultiClassifier",
    "MultiTaskLasso",
    "MultiVariateRegression",
    "PathResult",
    "PoissonRegressor",
    "Progress",
    "QuantileRegressor",
    "Regression",
    "Result",
    "Ridge",
    "Stage",
    "Summary",
    "Traffic",
    "audit",
    "certify",
    "cross_validate_path",
    "optimize",
    "path",
    "plot",
    "preprocess",
    "show_config",
    "solve",
    "summarize",
]
