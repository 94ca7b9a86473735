"""Fast regularised linear models, each with a proven bound on its distance to the optimum."""

from importlib.metadata import version

import lazy_loader

# The core has to be there before a fork. The rest waits, since scikit-learn takes a second to load.
from fenchel import _native  # noqa: F401

__version__ = version("fenchel")
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
