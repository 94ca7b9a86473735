"""Reads one column of a pandas, polars or pyarrow frame.

narwhals says what kind of column it is. Only each library knows its chunks and its codes.
"""

import sys
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from fenchel._arrays import as_floats
from fenchel._frames.frame import Chunks

_READ_IN_PLACE = set(map(np.dtype, ["f8", "f4", "i1", "i2", "i4", "i8", "u1", "u2", "u4"]))
# What pandas calls the contents of an object column of numbers.
_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")


class Numbers(NamedTuple):
    chunks: Chunks


class SparseNumbers(NamedTuple):
    rows: NDArray[Any]
    values: NDArray[Any]


class Factor(NamedTuple):
    codes: Chunks
    values: list[Hashable]  # of each code
    levels: list[Hashable]  # the same values, each once and in their order


Series = Numbers | SparseNumbers | Factor


def read_columns(X: Any) -> Iterator[Series]:
    if nw.dependencies.is_pandas_dataframe(X):
        return (_from_pandas(name, column) for name, column in X.items())
    return (_from_narwhals(s.name, s) for s in nw.from_native(X, eager_only=True).iter_columns())


def _numbers(name: Hashable, chunks: Chunks) -> Numbers:
    chunks = [chunk.view(np.uint8) if chunk.dtype == bool else chunk for chunk in chunks]
    if chunks and chunks[0].dtype in _READ_IN_PLACE:
        return Numbers(chunks)
    return Numbers([as_floats(f"column {name!r} of X", chunk) for chunk in chunks or [np.empty(0)]])


def _refuse_missing(name: Hashable, is_missing: Any) -> None:
    if is_missing.any():
        row = np.argmax(is_missing.to_numpy())
        raise ValueError(
            f"column {name!r} of X has a missing value (NaN or null) at row {row}: drop the row, "
            "or fill the value in"
        )


def _refusal(name: Hashable, kind: Any) -> TypeError:
    return TypeError(
        f"column {name!r} of X holds {kind}, which is neither numbers nor a factor: convert it, "
        "as a date to its year or its month, or drop it"
    )


def _from_pandas(name: Hashable, column: Any) -> Series:
    pd, dtype = sys.modules["pandas"], column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return _numbers(name, [column.to_numpy()])
    if isinstance(dtype, pd.SparseDtype):
        if dtype.subtype.kind in "biuf" and not pd.isna(dtype.fill_value) and not dtype.fill_value:
            return SparseNumbers(column.array.sp_index.indices, column.array.sp_values)
        return _from_pandas(name, column.sparse.to_dense())
    if isinstance(dtype, pd.ArrowDtype):
        arrow = sys.modules["pyarrow"].chunked_array(column.array.__arrow_array__())
        return _from_narwhals(name, nw.from_native(arrow, series_only=True))
    if isinstance(dtype, pd.CategoricalDtype):
        codes, levels = column.array.codes, dtype.categories.tolist()
        if codes.min(initial=0) < 0:
            _refuse_missing(name, column.isna())
        return Factor([codes], levels, levels)
    kind = pd.api.types.infer_dtype(column)
    if kind not in (*_NUMBERS, "string"):
        if dtype == np.dtype(object) and kind.startswith("mixed"):  # such as a dict among numbers
            _refuse_objects(name, column)
        raise _refusal(name, f"{kind} values")
    _refuse_missing(name, column.isna())
    if kind != "string":
        return _numbers(name, [column.to_numpy(getattr(dtype, "numpy_dtype", float))])
    codes, levels = column.factorize(sort=True)
    return Factor([_narrowed(codes, len(levels))], levels.tolist(), levels.tolist())


def _refuse_objects(name: Hashable, column: Any) -> None:
    kinds = " and ".join(sorted({type(value).__name__ for value in column.dropna()}))
    raise TypeError(
        f"column {name!r} of X mixes {kinds}: make it all numbers, or all strings for a factor"
    )


def _narrowed(codes: NDArray[Any], levels: int) -> NDArray[Any]:
    return codes.astype(np.min_scalar_type(levels), copy=False)


def _from_narwhals(name: Hashable, series: Any) -> Series:
    dtype = series.dtype
    is_factor = dtype in (nw.String, nw.Categorical, nw.Enum)
    if not (is_factor or dtype.is_numeric() or dtype == nw.Boolean):
        raise _refusal(name, f"{dtype} values")
    if series.null_count():
        _refuse_missing(name, series.is_null())
    is_polars = series.implementation.is_polars()
    if is_factor:
        native = series.to_native()
        return _polars_factor(native) if is_polars else _arrow_factor(name, native)
    if dtype in (nw.Decimal, nw.Int128, nw.UInt128):
        series = series.cast(nw.Float64)
    return _numbers(name, _chunks(series.to_native()))


def _chunks(column: Any) -> Chunks:
    if hasattr(column, "get_chunks"):
        return [chunk.to_numpy() for chunk in column.get_chunks()]
    return [chunk.to_numpy(zero_copy_only=False) for chunk in column.chunks]


def _polars_factor(column: Any) -> Factor:
    """A polars Categorical sorts as its strings do, and shares its codes with other columns."""
    pl = sys.modules["polars"]
    if column.dtype == pl.String:
        column = column.cast(pl.Enum(column.unique().sort()))
    codes = _chunks(column.to_physical())
    if column.dtype == pl.Enum:
        levels = column.dtype.categories.to_list()
        return Factor(codes, levels, levels)
    found = column.unique()
    by_code = dict(zip(found.to_physical(), found.cast(pl.String), strict=True))
    levels = sorted(by_code.values())
    values = [by_code.get(code, levels[0]) for code in range(max(by_code, default=-1) + 1)]
    return Factor(codes, values, levels)


def _arrow_factor(name: Hashable, column: Any) -> Factor:
    is_encoded = sys.modules["pyarrow"].types.is_dictionary(column.type)
    column = (column if is_encoded else column.dictionary_encode()).unify_dictionaries()
    values = column.chunk(0).dictionary.to_pylist() if column.num_chunks else []
    if None in values:
        raise ValueError(f"column {name!r} of X has a missing value (null) among its levels")
    codes = [chunk.indices.to_numpy() for chunk in column.chunks] or [np.empty(0, np.int32)]
    if codes[0].dtype not in _READ_IN_PLACE:
        codes = [_narrowed(chunk, len(values)) for chunk in codes]
    return Factor(codes, values, list(dict.fromkeys(values)) if is_encoded else sorted(values))
