"""Declares and checks the parameters that estimators have and `solve` does not."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeVar, dataclass_transform

from fenchel._request import _number

Class = TypeVar("Class", bound=type)


@dataclass_transform(eq_default=False)
def parameters(cls: Class) -> Class:
    """Writes the `__init__` that scikit-learn asks for, which only stores its arguments."""
    dataclass(eq=False, repr=False, match_args=False)(cls)
    return cls


def non_negative(name: str, value: Any) -> float:
    if not 0 <= _number(name, value) < math.inf:
        raise ValueError(f"{name} must be finite and not negative, but it is {value}")
    return float(value)


def positive(name: str, value: Any) -> float:
    if not _number(name, value) > 0:
        raise ValueError(f"{name} must be positive, but it is {value}")
    return float(value)


def count(name: str, value: Any) -> int:
    if not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    return int(min(positive(name, value), 2**62))


def fraction(name: str, value: Any) -> float:
    if not 0 <= _number(name, value) <= 1:
        raise ValueError(f"{name} must be from 0 to 1, but it is {value}")
    return float(value)


def one_of(name: str, value: Any, choices: Collection[Any]) -> Any:
    if getattr(value, "ndim", 0) > 0 or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def flag(name: str, value: Any) -> bool:
    return bool(one_of(name, value, (True, False)))
