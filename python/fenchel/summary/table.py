"""What `summarize` returns. Users pickle this class: keep its name, module and fields."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from fenchel._arrays import Floats
from fenchel.summary import _printing

# A covariance beyond this is not spelt out for a table that has few standard errors or none.
_MOST_BYTES = 2e9


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """A table with a row for each coefficient. docs/summaries.md has the conventions.

    A number that does not exist, or that selection would make invalid, is NaN.

    Attributes
    ----------
    names, coef : the intercept first, if there is one. Several outputs follow each other.
    std_error, statistic, p_value, lower, upper : the test of coef = 0, and the interval at `level`
    error_bound : a proven bound on each coefficient's distance from the exact minimiser's
    proven_zero, proven_nonzero : masks of what the exact minimiser is proven to drop and to keep
    aliased, separated : the names of coefficients that the data do not determine, and of those with
        no finite optimum. They cover the whole model, whatever `only` was.
    cov : the kind of standard errors that the table has, or "" if it has none
    notes : what a reader has to know, such as why there are no standard errors
    problem, objective, gap, relative_gap : the problem in words, and the model's certificate
    observations, clusters : how many rows and clusters have any weight
    deviance, null_deviance, dispersion, log_likelihood, aic, bic : where the loss is a likelihood
    df_model, df_residual, df_test : degrees of freedom. The last is infinite in a z test.
    """

    names: tuple[str, ...]
    coef: Floats
    std_error: Floats
    error_bound: Floats
    proven_zero: NDArray[np.bool_]
    proven_nonzero: NDArray[np.bool_]
    aliased: tuple[str, ...]
    separated: tuple[str, ...]
    cov: str
    level: float
    notes: tuple[str, ...]
    problem: str
    objective: float
    gap: float
    relative_gap: float
    observations: int
    clusters: int
    deviance: float
    null_deviance: float
    dispersion: Any
    log_likelihood: float
    aic: float
    bic: float
    df_model: float
    df_residual: float
    df_test: float
    _covariance: Floats  # flat, and only of the rows that have a standard error

    @property
    def statistic(self) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):  # an exact fit has errors of 0
            return self.coef / self.std_error

    @property
    def p_value(self) -> Floats:
        tail = -np.abs(self.statistic)
        is_normal = np.isinf(self.df_test)
        values: Floats = special.ndtr(tail) if is_normal else special.stdtr(self.df_test, tail)
        return 2 * values

    def _half_width(self) -> Floats:
        tail = (1 - self.level) / 2
        is_normal = np.isinf(self.df_test)
        quantile = special.ndtri(tail) if is_normal else special.stdtrit(self.df_test, tail)
        return -float(quantile) * self.std_error

    @property
    def lower(self) -> Floats:
        return self.coef - self._half_width()

    @property
    def upper(self) -> Floats:
        return self.coef + self._half_width()

    @property
    def covariance(self) -> Floats:
        """Of the table's coefficients. It is built on each access."""
        size = len(self.names)
        if 8 * size**2 > _MOST_BYTES:
            raise ValueError(f"a covariance of {size} coefficients is too large: choose by only=")
        known = np.flatnonzero(~np.isnan(self.std_error))
        covariance = np.full((size, size), np.nan)
        covariance[np.ix_(known, known)] = self._covariance.reshape(len(known), len(known))
        return covariance

    def to_frame(self) -> Any:
        """The table as a pandas DataFrame, indexed by name."""
        import pandas as pd

        fields = (*_printing.NUMBERS, "proven_zero", "proven_nonzero")
        return pd.DataFrame({name: getattr(self, name) for name in fields}, index=list(self.names))

    def __repr__(self) -> str:
        return _printing.as_text(self)

    def _repr_html_(self) -> str:
        return _printing.as_html(self)
