"""Fast regularised linear models, each with a proven bound on its distance to the optimum."""

from importlib.metadata import version

from fenchel._certify import certify
from fenchel._native import show_config
from fenchel._path import path
from fenchel._solve import solve
from fenchel.results import Certificate, PathResult, Progress, Result

__version__ = version("fenchel")

__all__ = [
    "Certificate",
    "PathResult",
    "Progress",
    "Result",
    "certify",
    "path",
    "show_config",
    "solve",
]
