"""Single cells and lists of them: what is missing, and how a cell is written."""

import datetime
import decimal
import itertools
import json
import numbers
from collections.abc import Mapping

import numpy as np
import pandas as pd

from picket_tfx.core import limits
from picket_tfx.core.errors import InputError
from picket_tfx.core.text import clip

LEAST_INEXACT = 2**53  # From here on, float64 cannot hold every integer.
_LISTS = (list, tuple, set, np.ndarray)
_SHOWN_LENGTH = 60  # The most of a cell that a sentence shows.
_VALUES_FOR_DECIMALS, _MOST_VALUES, _MOST_DECIMALS, _FLOAT32_ERROR = 2000, 0.9, 40, 2e-7


def show(value: object) -> str:
    """A cell as `as_text` writes it, short enough for a sentence."""
    return clip(as_text(value), _SHOWN_LENGTH)


def is_number(value: object) -> bool:
    return isinstance(value, numbers.Real | decimal.Decimal | np.bool_)


def is_missing(column: pd.Series) -> np.ndarray:
    """None, NaN and the empty string all mean missing."""
    missing = column.isna().to_numpy(copy=True)
    if not pd.api.types.is_numeric_dtype(column):
        missing[~missing] = column.to_numpy(object)[~missing] == ""
    return missing


def as_text(value: object) -> str:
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


def decimals(values: np.ndarray) -> int:
    """The decimal places that most values need, within float32's precision."""
    head = values[:_VALUES_FOR_DECIMALS].astype(float)
    for places in range(_MOST_DECIMALS):
        if np.isclose(head, head.round(places), rtol=_FLOAT32_ERROR, atol=0).sum() >= _MOST_VALUES * len(head):
            return places
    return _MOST_DECIMALS
