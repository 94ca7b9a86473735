"""Options that are keyed by the names of a frame's columns, as arrays over the coefficients."""

import math
from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from fenchel._arrays import Labels
from fenchel._checks import number
from fenchel.columns import Columns


def by_position(given: dict[str, Any], columns: Columns | None) -> dict[str, Any]:
    """The keywords of `solve`, with none of them keyed by name."""
    changes: dict[str, Any] = {}
    if _is_keyed(factor := given.get("penalty_factor"), columns):
        changes["penalty_factor"] = _numbers("penalty_factor", factor, columns, 1.0)
    if isinstance(bounds := given.get("bounds"), tuple | list) and len(bounds) == 2:
        changes["bounds"] = tuple(
            _numbers("bounds", side, columns, default) if _is_keyed(side, columns) else side
            for side, default in zip(bounds, (-math.inf, math.inf), strict=True)
        )
    elif isinstance(bounds, Mapping):
        raise TypeError("bounds must be a pair (lower, upper), each of which may be a dictionary")
    groups = given.get("groups")
    needs_groups = groups is None and isinstance(given.get("penalty"), str)
    if _is_keyed(groups, columns):
        changes["groups"] = _groups(groups, columns)
    elif needs_groups and given["penalty"] == "group-lasso" and columns and not columns.has_factors:
        changes["groups"] = np.arange(len(columns.names))  # the core may get a plain array
    return given | changes


def _is_keyed(value: Any, columns: Columns | None) -> bool:
    """A pandas Series that has no index of its own goes by position."""
    if columns and nw.dependencies.is_pandas_series(value):
        return list(value.index) != list(range(len(value)))
    return isinstance(value, Mapping)


def _places(option: str, keyed: Any, columns: Columns | None) -> list[tuple[range, Any]]:
    """Whole columns come first, so that a single level can overrule its factor."""
    if columns is None:
        raise TypeError(f"{option} is keyed by name, which needs X to be a data frame")
    places = dict(zip(columns.names, columns.positions, strict=True))
    if not all(name in places for name in keyed.keys()):  # noqa: SIM118  a Series gives values
        places = {name: range(j, j + 1) for j, name in enumerate(columns.coef_names)} | places
    for name, _ in keyed.items():
        if name not in places:
            raise ValueError(f"{option} names {name!r}, which is not a column of X")
    found = [(places[name], value) for name, value in keyed.items() if value is not None]
    return sorted(found, key=lambda pair: -len(pair[0]))


def _numbers(option: str, keyed: Any, columns: Any, default: float) -> Any:
    found = _places(option, keyed, columns)
    values = np.full(columns.positions[-1].stop, default)
    for own, value in found:
        values[own.start : own.stop] = number(f"each value of {option}", value)
    return values


def _groups(keyed: Any, columns: Any) -> Any:
    """A column that is left out is a group of its own."""
    found = _places("groups", keyed, columns)
    labels = np.repeat(np.arange(len(columns.names)), list(map(len, columns.positions)))
    codes = np.unique(Labels("groups", [label for _, label in found]).codes, return_inverse=True)[1]
    for (own, _), code in zip(found, codes, strict=True):
        labels[own.start : own.stop] = -1 - code
    return labels
