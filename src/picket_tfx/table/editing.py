"""New values in some cells of a table, which keeps its library, its names and its types."""

import contextlib
import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, cast

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from narwhals.stable.v2.typing import IntoDataFrame

from picket_tfx.table import cells, frames
from picket_tfx.table.new_cells import CellMaker, Value
from picket_tfx.table.spec import ColumnSpec, TableSpec
from picket_tfx.table.spellings import LAST_SECOND


class Edit(NamedTuple):
    """Positions in one column, and the model's value for each: a float as `ColumnSpec.numbers` gives, or a word."""

    rows: np.ndarray
    values: np.ndarray


def edited(rows: frames.Rows, spec: TableSpec, edits: Mapping[str, Edit]) -> frames.Rows:
    """A copy of `rows` with the edits made. An array and a dict come back as a DataFrame."""
    if (table := frames.as_arrow(rows)) is None:
        frame = (rows if isinstance(rows, pd.DataFrame) else frames.as_frame(rows)).copy()
        for at, name in enumerate(map(str, frame.columns)):
            if name in edits:
                frame.isetitem(at, put(frame.iloc[:, at], spec.columns[name], edits[name]))
        return frame
    for name, edit in edits.items():
        column = _put_arrow(table[name], spec.columns[name], edit)
        table = table.set_column(table.column_names.index(name), table.field(name), column)
    if isinstance(rows, pa.Table):
        return table
    if isinstance(rows, pa.RecordBatch):
        return pa.record_batch([column.combine_chunks() for column in table.columns], table.schema)
    given = nw.from_native(cast(IntoDataFrame, rows), eager_only=True)
    changed = nw.from_arrow(table.select(list(edits)), backend=given.implementation)
    return given.with_columns(changed[name].cast(given.schema[name]) for name in edits).to_native()


def put(column: pd.Series, spec: ColumnSpec, edit: Edit) -> pd.Series:
    """`column` with the edit made, in its own type. A cell stays as it is where that type cannot hold the value."""
    if isinstance(column.dtype, pd.ArrowDtype):
        filled = _put_arrow(pa.chunked_array(pa.array(column)), spec, edit)
        return pd.Series(pd.arrays.ArrowExtensionArray(filled), column.index, name=column.name)
    if isinstance(column.dtype, pd.SparseDtype):
        return put(frames.plain(column), spec, edit).astype(column.dtype)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return _put_category(column, spec, edit)
    if cells.flatten(column)[1] is not None:
        return column
    new = _new_cells(edit, CellMaker(column, spec), lambda cell: pd.array([cell], dtype=column.dtype)[0])
    return _with_cells(column, new)


def as_time(ticks: float, spec: ColumnSpec) -> pd.Timestamp:
    """A timestamp column's number as a time in UTC, to the second."""
    return pd.Timestamp(np.datetime64(min(round(ticks / spec.ticks_per_second), LAST_SECOND), "s"))


def _put_category(column: pd.Series, spec: ColumnSpec, edit: Edit) -> pd.Series:
    """Unordered categories grow by those that the edit needs. A new one has no place in an order."""
    known = column.cat.categories
    new = _new_cells(edit, CellMaker(known.to_series(), spec), lambda cell: pd.array([cell], dtype=known.dtype)[0])
    if column.cat.ordered:
        new = {row: cell for row, cell in new.items() if cell in known}
    elif unknown := [cell for cell in dict.fromkeys(new.values()) if cell not in known]:
        column = column.cat.add_categories(pd.Index(unknown, dtype=known.dtype))
    return _with_cells(column, new)


def _put_arrow(column: pa.ChunkedArray, spec: ColumnSpec, edit: Edit) -> pa.ChunkedArray:
    kind = column.type
    if pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType):
        return column
    if pa.types.is_string_view(kind):  # Arrow cannot take rows from these.
        return _put_arrow(column.cast(pa.large_string()), spec, edit).cast(kind)
    if pa.types.is_dictionary(kind):
        return pa.chunked_array([pa.array(put(frames.from_arrow(column), spec, edit))]).cast(kind)
    maker = CellMaker(pd.Series(pd.arrays.ArrowExtensionArray(column)), spec)
    new = _new_cells(edit, maker, lambda cell: pa.scalar(cell, kind))
    places = np.arange(len(column))
    places[list(new)] = len(column) + np.arange(len(new))
    return pa.chunked_array([*column.chunks, pa.array(list(new.values()), kind)]).take(places)


def _new_cells(edit: Edit, maker: CellMaker, store: Callable[[Any], object]) -> dict[int, object]:
    """Position -> new cell, but for the values that cannot be made or that `store` refuses, such as 300 in an int8."""

    @functools.cache
    def stored(value: Value) -> object:
        with contextlib.suppress(ArithmeticError, TypeError, ValueError):
            return store(maker.make(value))
        return None

    made = map(stored, np.asarray(edit.values).tolist())
    return {row: cell for row, cell in zip(edit.rows, made, strict=True) if cell is not None}


def _with_cells(column: pd.Series, new: Mapping[int, object]) -> pd.Series:
    filled = column.copy()
    if new:
        filled.iloc[list(new)] = pd.array(list(new.values()), dtype=column.dtype)
    return filled
