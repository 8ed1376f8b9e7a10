"""Rows and cells as users hand them over, brought to one shape."""

import datetime
import decimal
import itertools
import json
import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from picket_tfx.core import limits
from picket_tfx.core.errors import InputError
from picket_tfx.core.text import clip, listed

_LISTS = (list, tuple, set, np.ndarray)
_SHOWN_LENGTH = 60  # The most of a cell that a sentence shows.


def as_frame(rows: Any) -> pd.DataFrame:
    """A DataFrame with distinct string column names, from a frame, an Arrow table, an array or one row's dict."""
    if isinstance(rows, pa.Table | pa.RecordBatch):
        frame = rows.to_pandas()
    elif isinstance(rows, Mapping | pd.Series):
        frame = pd.DataFrame([dict(rows)])
    else:
        frame = pd.DataFrame(rows)
    names = pd.Index([str(name) for name in frame.columns])
    if names.has_duplicates:
        raise InputError(f"Column names repeat: {listed(names[names.duplicated()].unique())}.")
    frame.columns = names
    return frame


def require_columns(frame: pd.DataFrame, names: Iterable[str]) -> None:
    if absent := [name for name in names if name not in frame.columns]:
        raise InputError(f"The rows lack columns that the model was fitted on: {listed(absent)}.")


def show(value: Any) -> str:
    """A cell as `as_text` writes it, short enough for a sentence."""
    return clip(as_text(value), _SHOWN_LENGTH)


def is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real | decimal.Decimal | np.bool_)


def is_missing(column: pd.Series) -> np.ndarray:
    """None, NaN and the empty string all mean missing."""
    missing = column.isna().to_numpy(copy=True)
    if not pd.api.types.is_numeric_dtype(column):
        missing[~missing] = column.to_numpy(object)[~missing] == ""
    return missing


def as_text(value: Any) -> str:
    """A cell as a person would write it; "" when it is missing."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, _LISTS):
        return f"[{', '.join(map(as_text, value))}]"
    if isinstance(value, Mapping):
        return json.dumps(value, default=str)
    if pd.isna(value):
        return ""
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ")
    return str(value).removesuffix(".0") if isinstance(value, float | np.floating) else str(value)


def flatten(column: pd.Series) -> tuple[pd.Series, np.ndarray | None]:
    """The values of a column end to end, and how many each row has; None for that if no cell holds a list."""
    if column.dtype != object or pd.api.types.infer_dtype(column) not in ("mixed", "mixed-integer", "unknown-array"):
        return column, None
    column = column.map(lambda cell: as_text(cell) if isinstance(cell, Mapping) else cell)
    if not any(isinstance(cell, _LISTS) for cell in column):
        return column, None
    lists = [cell if isinstance(cell, _LISTS) else [] if pd.isna(cell) else [cell] for cell in column]
    lengths = np.array([len(cell) for cell in lists])
    if lengths.max() > limits.MAX_LIST_LENGTH:
        raise InputError(
            f"Column {column.name!r} has a list of {lengths.max():,} values; the limit is {limits.MAX_LIST_LENGTH:,}."
        )
    values = [as_text(v) if isinstance(v, (*_LISTS, Mapping)) else v for v in itertools.chain.from_iterable(lists)]
    return pd.Series(values, dtype=object, name=column.name).infer_objects(), lengths


def put(column: pd.Series, rows: np.ndarray, values: np.ndarray) -> pd.Series:
    """`column` with `values` at the positions `rows`, in the column's own type wherever they fit it."""
    new = pd.Series(values, dtype=object).mask(lambda some: some == "")
    if isinstance(column.dtype, pd.CategoricalDtype):
        return put(column.astype(column.cat.categories.dtype if column.notna().all() else object), rows, values).astype(
            "category"
        )
    holds = pd.api.types.infer_dtype(column)
    if holds in ("string", "bytes"):
        new = new.map(lambda value: as_text(value).encode() if holds == "bytes" else as_text(value), na_action="ignore")
    elif column.dtype.kind == "m":
        new = pd.to_timedelta(new, unit="s")
    elif column.dtype.kind == "M":
        new = pd.to_datetime(new, utc=True).dt.tz_convert(column.dt.tz)
    elif holds in ("integer", "floating", "boolean", "mixed-integer-float"):
        new = pd.to_numeric(new.map(lambda value: value.timestamp() if isinstance(value, pd.Timestamp) else value))
        if holds in ("integer", "boolean"):
            # These types cannot hold a gap, so a cell with nothing to suggest stays as it is.
            rows, new = rows[new.notna()], new.dropna().round().astype("int64" if holds == "integer" else bool)
    filled = column.copy()
    filled.iloc[rows] = new.astype(column.dtype).to_numpy()
    return filled


def decimals(values: np.ndarray) -> int:
    """The decimal places that most values need, within float32's precision."""
    head = values[:2000].astype(float)
    exact = (np.sum(np.isclose(head, head.round(places), rtol=2e-7, atol=0)) for places in range(40))
    return next((places for places, count in enumerate(exact) if count >= 0.9 * len(head)), 40)
