"""A column's distinct cells, so that text is read once a value and not once a row."""

import datetime
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from picket_tfx.table import cells
from picket_tfx.table.spellings import GAP, INTEGER, Spelling, matches


@dataclass(frozen=True)
class Distinct:
    """Each distinct cell is text, or has a type of its own, which is never guessed again.

    Attributes:
        texts: the text without the spaces around it; "" for a cell that is missing or has a type.
        typed: an object array: the number or the time itself, or None.
    """

    texts: pa.Array
    typed: np.ndarray
    _read: dict[tuple[str, bool], np.ndarray] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of_texts(cls, texts: pa.Array) -> Self:
        texts = texts.cast(pa.large_string()).fill_null("")
        trimmed = pc.utf8_trim_whitespace(texts)
        trimmed = texts if trimmed.equals(texts) else trimmed  # So that they are not held twice.
        return cls(trimmed, np.broadcast_to(np.array(None), len(texts)))

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def is_typed(self) -> np.ndarray:
        return ~pd.isna(self.typed)

    @cached_property
    def is_blank(self) -> np.ndarray:
        return (pc.binary_length(self.texts).to_numpy() == 0) & ~self.is_typed

    @cached_property
    def is_gap(self) -> np.ndarray:
        """Which cells are missing, if the column holds numbers or times."""
        return matches(self.texts, GAP) & ~self.is_typed

    def numbers(self, spelling: Spelling) -> np.ndarray:
        """Each cell's number, or NaN. The array is shared between calls."""
        if (key := ("numbers", spelling.decimal_comma)) not in self._read:
            self._read[key] = self._with_typed(spelling.numbers(self.texts), _number)
        return self._read[key]

    def seconds(self, spelling: Spelling) -> np.ndarray:
        """Each cell's time in seconds since 1970, or NaN. The array is shared between calls."""
        if (key := ("seconds", spelling.day_first)) not in self._read:
            self._read[key] = self._with_typed(spelling.seconds(self.texts), _seconds)
        return self._read[key]

    def exact(self, numbers: np.ndarray) -> np.ndarray:
        """The cells' `numbers` or, if a float rounds some integer among them, objects with those as they are."""
        large = np.flatnonzero(np.isfinite(numbers) & (np.abs(numbers) >= cells.LEAST_INEXACT))
        spelled = large[matches(self.texts.take(large), INTEGER)]
        typed = large[self.is_typed[large]]
        if not len(spelled) + len(typed):
            return numbers
        exact = numbers.astype(object)
        exact[spelled] = list(map(int, self.texts.take(spelled).to_pylist()))
        exact[typed] = self.typed[typed]
        return exact

    def _with_typed(self, values: np.ndarray, read: Callable[[Any], float]) -> np.ndarray:
        values[self.is_typed] = list(map(read, self.typed[self.is_typed]))
        return values


class Coded(NamedTuple):
    """A column as its distinct cells, and each row's position among them."""

    distinct: Distinct
    codes: np.ndarray

    @classmethod
    def of(cls, column: pd.Series) -> "Coded":
        """From single cells of any types."""
        codes, found = pd.factorize(column.to_numpy() if column.dtype == object else column)
        found = np.asarray(found, object)
        if (codes < 0).any():
            found = np.append(found, "")
            codes[codes < 0] = len(found) - 1
        has_type = np.array([type(cell) is not str and _has_type(cell) for cell in found], bool)
        texts = [cells.as_text(cell).encode(errors="replace") for cell in np.where(has_type, "", found)]
        distinct = Distinct.of_texts(pa.array(texts, pa.large_string()))
        return cls(Distinct(distinct.texts, np.where(has_type, found, np.array(None))), codes)

    def counts(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """How many of these rows hold each distinct cell."""
        return np.bincount(self.codes[rows], minlength=len(self.distinct))


def _has_type(cell: object) -> bool:
    return cells.is_number(cell) or isinstance(cell, datetime.date | np.datetime64)


def _number(cell: Any) -> float:
    return float(cell) if cells.is_number(cell) else np.nan


def _seconds(cell: Any) -> float:
    return np.nan if cells.is_number(cell) else pd.Timestamp(cell).timestamp()
