"""New values in some cells of a table, which keeps its library, its names and its types."""

import datetime
import decimal
from collections.abc import Callable, Mapping
from typing import NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from picket_tfx.table import cells, frames
from picket_tfx.table.spec import ColumnSpec, Kind, TableSpec


class Edit(NamedTuple):
    """Positions in one column, and the model's value for each: a float as `ColumnSpec.numbers` gives, or a word."""

    rows: np.ndarray
    values: np.ndarray


def edited(rows: frames.Rows, spec: TableSpec, edits: Mapping[str, Edit]) -> frames.Rows:
    """A copy of `rows` with the edits made. An array and a dict come back as a DataFrame."""
    if (table := frames.as_arrow(rows)) is None:
        frame = frames.as_frame(rows).copy()
        for name, edit in edits.items():
            frame[name] = put(frame[name], spec.columns[name], edit)
        return frame.set_axis(rows.columns, axis=1) if isinstance(rows, pd.DataFrame) else frame
    for name, edit in edits.items():
        table = table.set_column(
            table.column_names.index(name), table.field(name), _put_arrow(table[name], spec.columns[name], edit)
        )
    if isinstance(rows, pa.Table | pa.RecordBatch):
        return (
            table
            if isinstance(rows, pa.Table)
            else pa.record_batch([c.combine_chunks() for c in table.columns], table.schema)
        )
    given = nw.from_native(rows, eager_only=True)  # type: ignore[call-overload]
    changed = nw.from_arrow(table, backend=given.implementation)
    return given.with_columns(changed[name].cast(given.schema[name]) for name in edits).to_native()


def put(column: pd.Series, spec: ColumnSpec, edit: Edit) -> pd.Series:
    """`column` with the edit made, in its own type. A cell stays as it is where that type cannot hold the value."""
    if isinstance(column.dtype, pd.ArrowDtype):
        filled = _put_arrow(pa.chunked_array(pa.array(column)), spec, edit)
        return pd.Series(pd.arrays.ArrowExtensionArray(filled), column.index, name=column.name)
    if isinstance(column.dtype, pd.SparseDtype):
        return put(frames.plain(column), spec, edit).astype(column.dtype)
    if cells.flatten(column)[1] is not None:
        return column
    convert, filled = _converter(column, spec), column.copy()
    new = {row: cell for row, value in zip(*edit, strict=True) if value != "" and (cell := convert(value)) is not None}
    if isinstance(column.dtype, pd.CategoricalDtype):
        filled = filled.cat.add_categories(
            list(dict.fromkeys(c for c in new.values() if c not in column.cat.categories))
        )
    if new:
        filled.iloc[list(new)] = pd.array(list(new.values()), dtype=filled.dtype)
    return filled


def as_time(ticks: float, spec: ColumnSpec) -> pd.Timestamp:
    """A timestamp column's number as a time in UTC, to the second."""
    return pd.Timestamp(np.datetime64(round(ticks / spec.ticks_per_second), "s"))


def _put_arrow(column: pa.ChunkedArray, spec: ColumnSpec, edit: Edit) -> pa.ChunkedArray:
    if pa.types.is_nested(column.type):
        return column
    if pa.types.is_dictionary(column.type):
        filled = put(frames.from_arrow(column), spec, edit)
        return pa.chunked_array([pa.array(filled)]).cast(column.type)
    # As Python's own objects, so that the cells which are not edited come back exactly.
    filled = put(pd.Series(column.to_pylist(), dtype=object), spec, edit)
    new = pa.array(filled.iloc[edit.rows], from_pandas=True)
    new = pc.round(new, column.type.scale) if pa.types.is_decimal(new.type) else new
    places = np.arange(len(column))
    places[edit.rows] = len(column) + np.arange(len(new))
    return pa.chunked_array([*column.chunks, new.cast(column.type, safe=False)]).take(places)


def _converter(column: pd.Series, spec: ColumnSpec) -> Callable[[float | str], object]:
    """A function from the model's value to a cell like those of `column`, or to None."""
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype | pd.IntervalDtype):
        known = dtype.categories if isinstance(dtype, pd.CategoricalDtype) else pd.Index(column.dropna().unique())
        by_text = {cells.as_text(cell): cell for cell in known}
        # A new category has no place in an order, and an interval cannot be made from its name.
        closed = isinstance(dtype, pd.IntervalDtype) or dtype.ordered or isinstance(known, pd.IntervalIndex)
        make = (lambda _: None) if closed else _converter(pd.Series(known), spec)
        return lambda value: by_text[text] if (text := cells.as_text(value)) in by_text else make(value)

    holds, first = pd.api.types.infer_dtype(column), next(iter(column.dropna()), None)

    def convert(value: float | str) -> object:
        number = float(pd.to_numeric(value, errors="coerce"))
        if holds in ("integer", "boolean", "floating", "mixed-integer-float", "decimal"):
            if np.isnan(number):
                return None
            if holds == "decimal":
                return decimal.Decimal(cells.as_text(value))
            return {"integer": round, "boolean": bool}.get(holds, float)(_exact(value, number))
        if holds.startswith("timedelta"):
            return pd.Timedelta(seconds=number)
        if holds in ("datetime64", "datetime", "date", "period") or spec.kind == Kind.TIMESTAMP:
            time = pd.to_datetime(value, errors="coerce") if isinstance(value, str) else as_time(value, spec)
            return None if time is pd.NaT else _time_like(time, holds, dtype, first)
        if holds in ("string", "bytes"):
            text = cells.as_text(value)
            text = text.replace(".", ",") if spec.kind == Kind.NUMERIC and spec.spelling.decimal_comma else text
            return text.encode() if holds == "bytes" else text
        # In a column of several types, a word that names one of its cells is that cell.
        return (
            next((cell for cell in column.dropna().unique() if cells.as_text(cell) == value), value)
            if isinstance(value, str)
            else value
        )

    return convert


def _exact(value: float | str, number: float) -> float | int:
    """A word that spells an integer is not rounded by way of a float."""
    return int(value) if isinstance(value, str) and value.lstrip("-").isdecimal() else number


def _time_like(time: pd.Timestamp, holds: str, dtype: object, example: object) -> object:
    if holds == "date":
        return time.date()
    if holds == "period":
        return time.to_period(example.freq if isinstance(example, pd.Period) else getattr(dtype, "freq", None))
    if holds in ("string", "bytes"):
        return cells.as_text(time).encode() if holds == "bytes" else cells.as_text(time)
    zone = example.tzinfo if isinstance(example, datetime.datetime) else getattr(dtype, "tz", None)
    time = time if zone is None or time.tz else time.tz_localize("UTC").tz_convert(zone)
    return time.to_pydatetime() if type(example) is datetime.datetime else time
