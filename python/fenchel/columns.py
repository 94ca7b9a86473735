"""The columns of the data frame that a model was fitted to. Users pickle this class."""

import itertools
from collections.abc import Hashable
from dataclasses import dataclass


@dataclass(frozen=True, repr=False)
class Columns:
    """Which coefficients belong to which column of a data frame.

    Attributes
    ----------
    names : the frame's columns
    levels : for each column, the levels of a factor in the order of its coefficients, or None
    unpenalised : the names of the factors that had no penalty
    references : the positions in `coef` of their reference levels
    unseen : the positions in `coef` of their levels that no row had
    """

    names: tuple[Hashable, ...]
    levels: tuple[tuple[Hashable, ...] | None, ...]
    unpenalised: tuple[Hashable, ...] = ()
    references: tuple[int, ...] = ()
    unseen: tuple[int, ...] = ()

    @property
    def has_factors(self) -> bool:
        return any(levels is not None for levels in self.levels)

    @property
    def positions(self) -> list[range]:
        """For each column, its positions in `coef`."""
        sizes = (1 if levels is None else len(levels) for levels in self.levels)
        return [range(*ends) for ends in itertools.pairwise([0, *itertools.accumulate(sizes)])]

    @property
    def coef_names(self) -> tuple[str, ...]:
        """A name for each coefficient, such as `age` or `region[north]`."""
        return tuple(
            text
            for name, levels in zip(self.names, self.levels, strict=True)
            for text in ([str(name)] if levels is None else [f"{name}[{one}]" for one in levels])
        )

    def __repr__(self) -> str:
        factors = sum(levels is not None for levels in self.levels)
        return f"Columns({len(self.names) - factors} of numbers, {factors} of factors)"
