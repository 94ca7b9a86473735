"""Reads X, y and the weights by scikit-learn's rules, without a pass over X."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from fenchel._arrays import Floats, Labels, as_array, as_floats, unwrap_sparse_frame
from fenchel._checks import require_finite, require_outputs, require_rows, require_shape
from fenchel._frames.frame import Frame
from fenchel._frames.read import is_frame
from fenchel._matrix import as_matrix, columns_of, is_dask_frame, is_foreign
from fenchel._native import core
from fenchel._warnings import warn
from fenchel.columns import Columns


class Data(NamedTuple):
    """Training data. A classifier's y holds positions in `classes`, or 0 and 1 for each of them."""

    named_X: Any  # the caller's data frame, or else the same as X
    X: Any
    y: NDArray[Any]
    weights: Floats | None
    classes: NDArray[Any] | None

    @property
    def columns(self) -> Columns | None:
        return columns_of(self.named_X, self.X)

    @property
    def total_weight(self) -> float:
        return len(self.y) if self.weights is None else float(self.weights.sum())

    def weighted_by(self, factors: NDArray[Any]) -> "Data":
        weights = factors if self.weights is None else factors * self.weights
        return self._replace(weights=read_weights(weights, len(self.y)))


def read_matrix(X: Any, fitted: Columns | None = None) -> Any:
    """Leaves NaN and infinity to the core, which finds them in a pass that it makes anyway."""
    is_filled = (is_frame(X) or isinstance(X, Frame)) and 0 not in X.shape
    return as_matrix(X, fitted) if is_filled else read_numbers(X, fitted)


def read_numbers(X: Any, fitted: Columns | None = None) -> Any:
    """The same, but a data frame here becomes one array, with NaN for what is missing."""
    if is_foreign(X):
        return as_matrix(X, fitted)
    require_shape(X)
    X = unwrap_sparse_frame(X)
    is_array = isinstance(X, np.ndarray) or sp.issparse(X)
    if not (is_array and X.ndim == 2 and 0 not in X.shape and X.dtype.kind in "fiub"):
        X = check_array(X, accept_sparse=True, ensure_all_finite=False, input_name="X")
    return as_matrix(X)


def with_names(X: Any, matrix: Any) -> Any:
    """X if it is a data frame, and otherwise the matrix that was read from it."""
    return X if hasattr(X, "columns") else matrix


def check_columns(model: Any, X: Any, *, reset: bool) -> None:
    """Keeps, or checks, the number and the names of X's columns."""
    if is_dask_frame(X):  # scikit-learn does not see its names
        from dask.dataframe.dispatch import make_meta

        X = make_meta(X)
    validate_data(model, X, reset=reset, skip_check_array=True)


def read_weights(sample_weight: Any, n: int) -> Floats | None:
    if sample_weight is None:
        return None
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n, sample_weight)
    weights = as_floats("sample_weight", sample_weight)
    require_rows("sample_weight", weights, n)
    least, most = weights.min(), weights.max()
    require_finite("sample_weight", (least, most))
    if least < 0:
        raise ValueError("sample_weight has a negative entry")
    if most == 0:
        raise ValueError("the weight is zero for every row that the fit would use")
    return weights


def _read_classes(y: Any, least: int, is_strict: bool) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The core sees only positions in the classes, so its rules for labels have to apply here."""
    labels = Labels("y", y)
    codes = np.unique(labels.codes)
    require_finite("y", codes)
    if len(codes) < least:
        raise ValueError("y has one class only, and a classifier needs at least two")
    if (is_strict or len(codes) > 2) and (codes % 1).any():
        raise ValueError(
            "Unknown label type: y has fractions, so it looks like a continuous target, and a "
            "classifier needs classes"
        )
    if len(codes) > core.max_classes:
        raise ValueError(
            f"y has {len(codes)} classes, and the limit is {core.max_classes}: "
            "is it a continuous target, meant for a regression?"
        )
    return labels.decode(codes), np.searchsorted(codes, labels.codes)


def read_data(
    X: Any,
    y: Any,
    sample_weight: Any,
    classify: bool,
    multi_output: bool,
    least_classes: int = 2,
    is_strict: bool = True,
) -> Data:
    """`is_strict` refuses two labels with fractions, as scikit-learn does and `solve` does not."""
    matrix = read_matrix(X)
    if y is None:
        raise ValueError("the fit requires y to be passed, but the target y is None")
    require_outputs(matrix, y)
    y = as_array("y", y) if classify else as_floats("y", y, 2)
    if (classify or not multi_output) and y.shape[1:] == (1,):
        warn(
            "A column-vector y was passed when a 1d array was expected: use y.ravel().",
            DataConversionWarning,
        )
    classes = None
    if classify and multi_output and y.ndim == 2 and y.shape[1] > 1:
        classes, y = np.arange(y.shape[1]), as_floats("y", y, 2)
        if y.min() == -1 and (np.abs(y) == 1).all():
            y = (y + 1) / 2
        if not ((y == 0) | (y == 1)).all():
            raise ValueError("y has a column for each label, so it must hold only 0 and 1")
    elif classify:
        classes, y = _read_classes(y, least_classes, is_strict)
        core.require_size(*matrix.shape, 1 if len(classes) == 2 else len(classes))
    elif not multi_output:
        y = as_floats("y", y)
    require_rows("y", y, matrix.shape[0])
    return Data(with_names(X, matrix), matrix, y, read_weights(sample_weight, len(y)), classes)


def class_weights(class_weight: Any, data: Data) -> Floats:
    """One weight for each class. Balancing counts a row as often as its sample weight."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(data.y, data.weights)
        balanced: Floats = totals.mean() / np.where(totals > 0, totals, np.inf)
        return balanced
    if not isinstance(class_weight, dict):
        raise ValueError(f"class_weight must be None, 'balanced' or a dict, not {class_weight!r}")
    assert data.classes is not None
    # Not by scikit-learn's compute_class_weight, which looks a label up by its integer part.
    absent = [label for label in data.classes if label not in class_weight]
    if absent and len(data.classes) - len(absent) != len(class_weight):  # so a key is misspelt
        raise ValueError(f"The classes, {np.array(absent).tolist()}, are not in class_weight")
    weights = as_floats("class_weight", [class_weight.get(label, 1.0) for label in data.classes])
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"class_weight must be finite and not negative, but it is {class_weight}")
    return weights


def with_class_weight(class_weight: Any, data: Data) -> Data:
    if class_weight is None:
        return data
    return data.weighted_by(class_weights(class_weight, data)[data.y])
