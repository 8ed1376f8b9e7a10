"""Rows as people hold them, as a pandas frame; and columns of any type, in the few types that Picket computes on."""

from collections.abc import Iterable, Mapping
from typing import Protocol

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from narwhals.stable.v2.typing import IntoDataFrame
from numpy.typing import ArrayLike

from picket_tfx.core.errors import InputError
from picket_tfx.core.text import listed
from picket_tfx.table.cells import LEAST_INEXACT

# A frame of pandas, polars or Arrow; an array; or one row as a dict.
type Rows = pd.DataFrame | IntoDataFrame | ArrayLike | Mapping[str, object]


class Positional(Protocol):
    """A frame, or a table too large to be one, that gives the rows at some positions as a frame."""

    def __len__(self) -> int: ...

    def take(self, positions: np.ndarray, /) -> pd.DataFrame: ...


def as_frame(rows: Rows) -> pd.DataFrame:
    """A new DataFrame with distinct string column names. The columns of a pandas frame keep their types."""
    if isinstance(rows, Mapping | pd.Series):
        frame = pd.DataFrame([dict(rows)])
    elif (table := as_arrow(rows)) is not None:
        frame = pd.DataFrame(dict(enumerate(map(from_arrow, table.columns))), pd.RangeIndex(table.num_rows))
        frame = frame.set_axis(table.column_names, axis=1)
        if table.schema.pandas_metadata:  # It says which columns were the index.
            frame = _with_index(frame, table)
    else:
        frame = pd.DataFrame(rows).copy(deep=False)
    frame.columns = pd.Index([str(name) for name in frame.columns])
    if frame.columns.has_duplicates:
        raise InputError(f"Column names repeat: {listed(frame.columns[frame.columns.duplicated()].unique())}.")
    return frame


def as_arrow(rows: Rows) -> pa.Table | None:
    """A frame of any library but pandas as an Arrow table; None for anything else."""
    if isinstance(rows, pa.Table | pa.RecordBatch):
        return pa.table(rows)
    if nw.dependencies.is_pandas_dataframe(rows):
        return None
    frame = nw.from_native(rows, pass_through=True)  # type: ignore[call-overload]
    if isinstance(frame, nw.LazyFrame):
        raise InputError(f"The rows are a lazy {type(rows).__name__}; collect them first.")
    return frame.to_arrow() if isinstance(frame, nw.DataFrame) else None


def plain_frame(rows: Rows) -> pd.DataFrame:
    """`as_frame`, with every column `plain`."""
    frame = as_frame(rows)
    for name in frame.columns[list(map(_needs_conversion, frame.dtypes))]:
        frame[name] = plain(frame[name])
    return frame


def plain(column: pd.Series) -> pd.Series:
    """The same cells as NumPy numbers, times or durations, as text or categories, or as objects."""
    match column.dtype:
        case dtype if not _needs_conversion(dtype):
            return column
        case pd.SparseDtype():
            return column.sparse.to_dense()
        case pd.PeriodDtype():
            return column.dt.to_timestamp()
        case pd.IntervalDtype():
            return column.astype("category")
    return from_arrow(pa.chunked_array(pa.array(column))).set_axis(column.index).rename(column.name)


def from_arrow(column: pa.ChunkedArray) -> pd.Series:
    """An Arrow column as a plain one, with no value changed."""
    kind = column.type
    if pa.types.is_decimal(kind) and kind.scale <= 0 and _has_large_integers(column):
        return pd.Series([None if cell is None else int(cell) for cell in column.to_pylist()], dtype=object)
    if pa.types.is_float32(kind) or pa.types.is_decimal(kind):
        # By way of text, so that the float32 nearest to 0.1 becomes 0.1 and not 0.10000000149.
        return column.cast(pa.string()).cast(pa.float64()).to_pandas()
    if pa.types.is_date(kind):
        return column.cast(pa.timestamp("us")).to_pandas()
    if pa.types.is_integer(kind) and column.null_count:
        return column.to_pandas(integer_object_nulls=_has_large_integers(column))
    if pa.types.is_nested(kind):
        return pd.Series(column.to_pylist(), dtype=object)
    if pa.types.is_dictionary(kind):
        values = pa.large_string() if pa.types.is_string_view(kind.value_type) else kind.value_type
        column = column.cast(pa.dictionary(pa.int32(), values, kind.ordered))
    return plain(column.to_pandas()) if isinstance(kind, pa.BaseExtensionType) else column.to_pandas()


def require_columns(frame: pd.DataFrame, names: Iterable[str]) -> None:
    if absent := [name for name in names if name not in frame.columns]:
        raise InputError(f"The rows lack columns that the model was fitted on: {listed(absent)}.")


def _has_large_integers(column: pa.ChunkedArray) -> bool:
    """Whether a float might round one of these whole numbers."""
    return (pc.max(pc.abs(column.cast(pa.float64(), safe=False))).as_py() or 0) >= LEAST_INEXACT


def _needs_conversion(dtype: object) -> bool:
    return not isinstance(dtype, np.dtype | pd.CategoricalDtype | pd.DatetimeTZDtype | pd.StringDtype)


def _with_index(frame: pd.DataFrame, table: pa.Table) -> pd.DataFrame:
    names = [name for name in table.schema.pandas_metadata["index_columns"] if isinstance(name, str) and name in frame]
    index = table.select(names).to_pandas().index
    return frame.drop(columns=names).set_axis(index if len(index) == len(frame) else frame.index)
