"""What fits return. These classes are pickled by users: keep their names, module and fields."""

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fenchel._arrays import Floats, column_names
from fenchel._matrix import as_fitted, as_matrix
from fenchel._predictions import (
    as_offsets,
    predictions_of,
    probabilities_of,
    require_offset,
    scores_of,
)
from fenchel._text import describe_fit, describe_path
from fenchel._warnings import naming
from fenchel.columns import Columns


class Progress(NamedTuple):
    """The state of a fit at one check of its gap."""

    time: float
    epochs: float
    objective: float
    gap: float
    relative_gap: float


Callback = Callable[[Progress], bool | None]


class Stage(NamedTuple):
    """One solver's part in a fit, with the checks of its steps."""

    solver: str
    epochs: float
    work: float  # counted and not timed, in about nanoseconds of one core


class Traffic(NamedTuple):
    """What a fit on a cluster sent between its workers, since it last had to start again."""

    workers: int
    rounds: int  # sums over all the workers
    bytes_sent: int  # by all of them together
    restarts: int  # after the loss of a worker


# The fields that pass unchanged from the core to a result, and from a path to each of its fits.
SUMMARY = ("objective", "gap", "relative_gap", "solver", "epochs")

_HISTORY = np.dtype((np.record, [(name, np.float64) for name in Progress._fields]))


def as_history(table: Floats) -> Any:
    """A record array from the core's table, which has a column for each field of `Progress`."""
    return np.ndarray.__new__(np.recarray, len(table), _HISTORY, table)


class _Named:
    """What a fit and a path know of a data frame."""

    feature_names: tuple[str, ...] | None
    columns: Columns | None

    @property
    def coef_names(self) -> tuple[str, ...] | None:
        """After a fit to a data frame, a name for each coefficient: `age`, `region[north]`."""
        return self.columns.coef_names if self.columns else self.feature_names

    @contextmanager
    def _reading(self, X: Any) -> Iterator[Any]:
        if self.feature_names and (given := column_names(X)) and given != self.feature_names:
            odd = sorted(set(given) ^ set(self.feature_names))
            raise ValueError(
                f"the columns of X differ from those of the fit, in {odd[:5] or 'their order'}: "
                "pass X[list(result.feature_names)]"
            )
        columns = as_fitted(X, self.columns)
        matrix = as_matrix(X, columns)
        with naming(columns):
            yield matrix


@dataclass(frozen=True, eq=False)
class Result(_Named):
    """A fitted model and its certificate: objective - optimum <= gap.

    Attributes
    ----------
    coef, intercept : (p,) and a float, or (p, k) and (k,)
    objective, gap : the objective, and a proven bound on its distance to the optimum
    relative_gap : the gap over the objective less the loss's floor
    converged : whether relative_gap <= tol and the coefficients have settled
    status : why the fit ended: "converged", "max_epochs", "rounding", "stalled" or "callback"
        None in a result that was stored before there was such a field.
    separated : the positions of the columns whose coefficients have no finite optimum
    solver, epochs : the last solver that ran, and the passes over X of all that did
    stages : a `Stage` for each solver that ran, with its epochs and its counted work
    history : a record array with the fields of `Progress`, one row for each check
    classes : the sorted labels, or None for a regression
    loss, lambd : as the fit used them
    traffic : for a Dask array, the messages between the workers; otherwise None
    feature_names : the columns of a data frame, which a frame to predict on must repeat; or None
    columns : the `Columns` of a data frame, with its levels and reference levels; or None
    has_offset : whether the fit had an offset, which predictions then need too
    problem : the other keywords of `solve` that state the problem, but for weights and offsets
    units : under `standardize`, the standard deviation of each column; otherwise None
    """

    coef: Floats
    intercept: Any
    objective: float
    gap: float
    relative_gap: float
    converged: bool
    solver: str
    epochs: float
    history: Any
    classes: NDArray[Any] | None
    loss: str
    lambd: float
    traffic: Traffic | None = None
    feature_names: tuple[str, ...] | None = None
    status: str | None = None
    separated: tuple[int, ...] = ()
    stages: tuple[Stage, ...] = ()
    columns: Columns | None = None
    has_offset: bool = False
    problem: dict[str, Any] | None = None
    units: Floats | None = None

    __repr__ = describe_fit

    def decision_function(self, X: Any, *, offset: Any = None) -> Floats:
        """The scores X coef + intercept + offset."""
        require_offset(self.has_offset, offset)
        with self._reading(X) as matrix:
            return scores_of(matrix, self.coef, self.intercept, offset)

    def predict(self, X: Any, *, offset: Any = None) -> NDArray[Any]:
        """Labels for a classifier, and otherwise the fitted mean or quantile."""
        return predictions_of(self.decision_function(X, offset=offset), self.loss, self.classes)

    def predict_proba(self, X: Any, *, offset: Any = None) -> Floats:
        """A column for each of `classes`, where the loss gives probabilities.

        Under "binomial" the columns are failure and success, or with several targets the success
        of each.
        """
        return probabilities_of(self.decision_function(X, offset=offset), self.loss, self.classes)


@dataclass(frozen=True, eq=False)
class Certificate:
    """The objective of given coefficients, and a proven bound on its distance to the optimum."""

    objective: float
    gap: float
    relative_gap: float


@dataclass(frozen=True, eq=False)
class PathResult(_Named):
    """The fields of `Result` with a leading axis, one entry for each of `lambds`.

    The coefficients are stored in `sparse_coef`, a CSR array with a flattened row for each lambda.
    `path[i]` is the `Result` at one lambda. `explained` is the share of the deviance, or of any
    other loss, that each fit removes from the model without features.
    """

    lambds: Floats
    sparse_coef: Any
    intercept: Floats
    objective: Floats
    gap: Floats
    relative_gap: Floats
    converged: NDArray[np.bool_]
    solver: NDArray[np.str_]
    epochs: Floats
    history: list[Any]
    classes: NDArray[Any] | None
    loss: str
    feature_names: tuple[str, ...] | None = None
    status: NDArray[np.str_] | None = None
    stages: list[tuple[Stage, ...]] | None = None
    columns: Columns | None = None
    has_offset: bool = False
    problem: dict[str, Any] | None = None
    units: Floats | None = None
    explained: Floats | None = None

    __repr__ = describe_path

    @property
    def coef(self) -> Floats:
        """Dense, of shape (n_lambdas, p) or (n_lambdas, p, k). It is built on each access."""
        dense: Floats = self.sparse_coef.toarray()
        return dense.reshape(len(self), -1, *self.intercept.shape[1:])

    def __len__(self) -> int:
        return len(self.lambds)

    def __getitem__(self, index: int) -> Result:
        index = range(len(self))[operator.index(index)]
        intercept = self.intercept[index]
        return Result(
            coef=self.sparse_coef[[index]].toarray().reshape(-1, *intercept.shape),
            intercept=intercept if intercept.ndim else float(intercept),
            **{name: getattr(self, name)[index].item() for name in ("converged", *SUMMARY)},
            history=self.history[index],
            classes=self.classes,
            loss=self.loss,
            lambd=float(self.lambds[index]),
            feature_names=self.feature_names,
            status=None if self.status is None else str(self.status[index]),
            stages=self.stages[index] if self.stages else (),
            columns=self.columns,
            has_offset=self.has_offset,
            problem=self._problem_at(float(self.lambds[index])),
            units=self.units,
        )

    def _problem_at(self, lambd: float) -> dict[str, Any] | None:
        """Some strengths grow along a path, each by a ratio to lambd."""
        problem = dict(self.problem or {})
        for name in ("lambd2", "lambd3"):
            if ratio := problem.pop(f"{name}_ratio", 0):
                problem[name] += ratio * lambd
        return problem or None

    def _side_by_side(self, at_once: int) -> Iterator[tuple[slice, Floats, Floats]]:
        """Runs of fits, each as one model with all their outputs, which share a read of X."""
        for first in range(0, len(self), at_once):
            some = slice(first, first + at_once)
            intercepts = self.intercept[some]
            coef = self.sparse_coef[some].toarray().reshape(len(intercepts), -1, intercepts[0].size)
            yield some, coef.swapaxes(0, 1).reshape(-1, intercepts.size), intercepts.ravel()

    def decision_function(self, X: Any, *, offset: Any = None) -> Floats:
        """The scores at every lambda, of shape (n_lambdas, n) or (n_lambdas, n, k)."""
        require_offset(self.has_offset, offset)
        k = self.intercept[0].size
        with self._reading(X) as matrix:
            scores = np.empty((len(self), matrix.shape[0], k))
            for some, coef, intercepts in self._side_by_side(max(1, 8 // k)):
                scores[some] = np.hsplit(scores_of(matrix, coef, intercepts), len(intercepts) // k)
        if offset is not None:
            scores += as_offsets(offset, scores.shape[1:])
        return scores if self.intercept.ndim == 2 else scores[:, :, 0]

    def predict(self, X: Any, *, offset: Any = None) -> NDArray[Any]:
        """What `Result.predict` gives, at every lambda."""
        scores = self.decision_function(X, offset=offset)
        return np.array([predictions_of(one, self.loss, self.classes) for one in scores])

    def predict_proba(self, X: Any, *, offset: Any = None) -> Floats:
        """What `Result.predict_proba` gives, at every lambda."""
        scores = self.decision_function(X, offset=offset)
        return np.array([probabilities_of(one, self.loss, self.classes) for one in scores])
