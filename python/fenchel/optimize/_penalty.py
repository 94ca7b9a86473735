"""The library's penalties as `prox`, and a user's own in the form that the core takes."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from fenchel._arrays import Floats
from fenchel._checks import number
from fenchel._native import core
from fenchel._request import translate
from fenchel.optimize._variables import Variable, scalar


@dataclass(frozen=True, eq=False)
class Penalty:
    """Any penalty of `solve`, with its keywords. The first axis of x is the features.

    As `prox` it runs inside the core. It can also be called: `penalty(v, step)` is the minimiser of
    penalty.value(x) + ‖x - v‖² / (2 step).
    """

    penalty: str
    lambd: float | None = None  # None is 1; the balls need a radius
    _: KW_ONLY
    lambd2: float = 0.0
    lambd3: float = 0.0
    penalty_factor: Any = None
    groups: Any = None
    bounds: tuple[Any, Any] | None = None

    def __call__(self, v: Any, step: float = 1.0) -> Any:
        if not 0 < number("step", step) < np.inf:
            raise ValueError(f"step must be positive and finite, but it is {step}")
        variable = Variable(v, "v")
        return variable.to_user(core.prox(translate(vars(self)), variable.start, step))

    def value(self, x: Any) -> float:
        """Infinite outside the bounds or the ball."""
        variable = Variable(x, "x")
        return float(core.penalty_value(translate(vars(self)), variable.start, variable.precision))


def for_core(prox: Any, variable: Variable) -> Any:
    if prox is None:
        return None
    if type(prox) is Penalty:
        return translate(vars(prox))
    if not callable(prox):
        raise TypeError(f"prox must be a Penalty or a function prox(v, step), not {prox!r}")

    def apply(v: Floats, step: float) -> Floats:
        return variable.to_core("the result of prox", prox(variable.to_user(v), step))

    def value(x: Floats) -> float:
        if not hasattr(prox, "value"):
            return 0.0
        return scalar("prox.value", prox.value(variable.to_user(x)))

    return apply, value
