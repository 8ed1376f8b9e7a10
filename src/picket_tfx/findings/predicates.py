"""Conditions on one column, and a column's cells in the form that they are tested in."""

from collections.abc import Hashable
from dataclasses import dataclass
from enum import StrEnum
from typing import override

import numpy as np
import pandas as pd

from picket_tfx.table.cells import as_text, is_number, show

type Magnitude = float | np.number | pd.Timestamp


class Operator(StrEnum):
    EQUALS = "equals"
    MISSING = "missing"
    RANGE = "range"


@dataclass(frozen=True)
class Predicate:
    """`column = value`, `column is missing`, or `low < column <= high`, where None leaves an end open."""

    column: Hashable
    test: Operator
    value: Magnitude | str | None = None
    low: Magnitude | None = None
    high: Magnitude | None = None

    def mask(self, rows: pd.DataFrame) -> np.ndarray:
        """Which rows satisfy it."""
        cells = (magnitudes if self.test == Operator.RANGE else comparable)(rows[self.column])
        if self.test == Operator.MISSING:
            return cells.isna().to_numpy()
        held = cells == self.value if self.test == Operator.EQUALS else cells.notna()
        if self.low is not None:
            held &= cells > self.low
        if self.high is not None:
            held &= cells <= self.high
        return held.to_numpy(dtype=bool, na_value=False)

    @override
    def __str__(self) -> str:
        if self.test == Operator.MISSING:
            return f"{self.column} is missing"
        if self.test == Operator.EQUALS:
            return f"{self.column} = {show(self.value)}"
        if self.high is None:
            return f"{self.column} > {show(self.low)}"
        lower = "" if self.low is None else f"{show(self.low)} < "
        return f"{lower}{self.column} <= {show(self.high)}"


def comparable(cells: pd.Series) -> pd.Series:
    """Numbers and times as they are, anything else as text, with every kind of gap as NaN."""
    cells = cells.infer_objects()
    if _is_ordered(cells):
        return cells
    text = cells.astype(object).map(as_text)
    return text.where(text != "")


def magnitudes(cells: pd.Series) -> pd.Series:
    """The numbers or times of a column, with NaN for a stray word and for any other cell."""
    cells = cells.infer_objects()
    if _is_ordered(cells):
        return cells
    if cells.dtype != object or not pd.api.types.infer_dtype(cells).startswith("mixed"):
        return pd.Series(np.nan, cells.index)
    return cells.where(cells.map(is_number)).astype(float)


def _is_ordered(cells: pd.Series) -> bool:
    return cells.dtype.kind in "iufM"
