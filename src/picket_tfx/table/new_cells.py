"""A model's value as a cell like the others in its column: a Decimal among Decimals, a date among dates."""

import datetime
import decimal
import math
import numbers
from collections import Counter
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from picket_tfx.table import cells
from picket_tfx.table.spec import ColumnSpec, Kind
from picket_tfx.table.spellings import LAST_SECOND, SECONDS_A_DAY

# A float as `ColumnSpec.numbers` gives, or a word.
type Value = float | str

_EXAMPLE_BY_DTYPE_KIND = {"b": False, "i": 0, "u": 0, "f": 0.0, "m": datetime.timedelta(), "U": "", "S": b""}


class CellMaker:
    """Makes cells for one column."""

    def __init__(self, column: pd.Series, spec: ColumnSpec) -> None:
        self._column, self._spec = column, spec

    def make(self, value: Value) -> object:
        """Raises ValueError where no cell of this column can hold the value."""
        if value == "" or (isinstance(value, float) and not math.isfinite(value)):
            raise ValueError("A repair never empties a cell.")
        if isinstance(value, str) and value in self._by_word:
            return self._by_word[value]
        match self._example:
            case bool() | np.bool_():
                return value == "True" if value in ("True", "False") else bool(round(float(value)))
            case decimal.Decimal() as example:
                return _decimal(value, example)
            case datetime.timedelta():
                return pd.Timedelta(datetime.timedelta(seconds=float(value)))
            case numbers.Integral():
                return round(_decimal(value, decimal.Decimal(1)))
            case numbers.Real():
                return float(value)
            case datetime.datetime() as example:
                time = self._time(value).tz_convert(example.tzinfo)
                return time if isinstance(example, pd.Timestamp) else time.to_pydatetime()
            case datetime.date():
                return self._time(value, step=SECONDS_A_DAY).date()
            case pd.Period() as example:
                return pd.Period(self._time(value).tz_localize(None), example.freq)
            case str():
                return self._text(value)
            case bytes():
                return self._text(value).encode()
            case None:
                return self._time(value).tz_localize(None) if self._spec.kind == Kind.TIMESTAMP else value
        raise ValueError(f"A {type(self._example).__name__} cannot be made from its name.")

    @cached_property
    def _distinct(self) -> list[object]:
        return self._column.dropna().drop_duplicates().tolist()

    @cached_property
    def _by_word(self) -> dict[str, object]:
        """A word that names one of the column's cells is that cell: "3" is the number among 1, 2, 3 and "4+"."""
        return {cells.as_text(cell): cell for cell in self._distinct}

    @cached_property
    def _example(self) -> object:
        """A cell of the type that new ones get. The dtype tells it where it can, since a batch may have only gaps."""
        dtype = self._column.dtype
        arrow = dtype.pyarrow_dtype if isinstance(dtype, pd.ArrowDtype) else pa.null()
        if pa.types.is_decimal(arrow):
            return decimal.Decimal(1).scaleb(-arrow.scale)
        if pa.types.is_date(arrow):
            return datetime.date.min
        if dtype.kind == "M":
            return pd.Timestamp(0, tz=getattr(dtype, "tz", None))
        if isinstance(dtype, pd.PeriodDtype):
            return pd.Period(ordinal=0, freq=dtype.freq)
        if isinstance(dtype, pd.StringDtype):
            return ""
        if dtype.kind in _EXAMPLE_BY_DTYPE_KIND:
            return _EXAMPLE_BY_DTYPE_KIND[dtype.kind]
        return _typical(self._distinct, self._spec)

    def _time(self, value: Value, step: int = 1) -> pd.Timestamp:
        """In UTC, to the nearest `step` of seconds. A word is a count of ticks, or a time written out."""
        ticks = pd.to_numeric(value, errors="coerce")
        seconds = pd.Timestamp(value).timestamp() if pd.isna(ticks) else ticks / self._spec.ticks_per_second
        steps = min(round(seconds / step), LAST_SECOND // step)
        return pd.Timestamp(np.datetime64(steps * step, "s"), tz="UTC")

    def _text(self, value: Value) -> str:
        """Text that the column's spec reads back as the value. A time is written as ISO 8601."""
        if isinstance(value, str):
            return value
        if self._spec.kind != Kind.TIMESTAMP:
            return cells.as_text(value).replace(".", "," if self._spec.spelling.decimal_comma else ".")
        if self._has_days_only:
            return self._time(value, step=SECONDS_A_DAY).date().isoformat()
        return cells.as_text(self._time(value).tz_localize(None))

    @cached_property
    def _has_days_only(self) -> bool:
        return bool(self._distinct) and not any(":" in word for word in self._by_word)


def _typical(distinct: list[object], spec: ColumnSpec) -> object:
    """Among cells of any types, one of the commonest type; of numbers, the one that can hold the most."""
    typed = [cell for cell in distinct if not isinstance(cell, str | bytes)]
    if not spec.kind.is_measure and len(typed) < len(distinct):
        return next(cell for cell in distinct if isinstance(cell, str | bytes))
    if not (candidates := typed or distinct):  # Text beside numbers or times is a gap or a stray.
        return None
    [(commonest, _)] = Counter(map(type, candidates)).most_common(1)
    if issubclass(commonest, numbers.Integral) and any(isinstance(cell, float) for cell in candidates):
        return 0.0
    alike = [cell for cell in candidates if type(cell) is commonest]
    return min(alike, key=_exponent) if commonest is decimal.Decimal else alike[0]


def _exponent(number: object) -> int:
    return int(number.as_tuple().exponent) if isinstance(number, decimal.Decimal) and number.is_finite() else 0


def _decimal(value: Value, example: decimal.Decimal) -> decimal.Decimal:
    """With the example's places. A word of many digits is not rounded by way of a float."""
    return decimal.Decimal(str(value)).quantize(example, context=decimal.Context(prec=decimal.MAX_PREC))
