"""First-order methods for your own function, on NumPy arrays or torch tensors.

They run the C++ solvers of the library. Unlike a fit, they know nothing of the function's dual, so
no result here has a gap.
"""

from fenchel.optimize._methods import alternate, continuation, minimize
from fenchel.optimize._penalty import Penalty

__all__ = ["Penalty", "alternate", "continuation", "minimize"]
