"""Fast regularised linear models, each with a proven bound on its distance to the optimum."""

from importlib.metadata import version

import lazy_loader

# Every fit needs `solve`, whose core has to be there before a fork. The rest waits, since
# scikit-learn takes a second to load.
from fenchel import _imports, _solve  # noqa: F401

__version__ = version("fenchel")
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name not in __all__:
        return _load(name)  # raises AttributeError
    with _imports.one_at_a_time:
        return globals().setdefault(name, _load(name))
