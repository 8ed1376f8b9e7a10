"""A column's distinct cells, so that text is read once a value and not once a row."""

import datetime
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from picket_tfx.table import cells
from picket_tfx.table.spellings import GAP, Spelling, matches


@dataclass(frozen=True)
class Distinct:
    """Each distinct cell is text, or has a type of its own, which is never guessed again.

    Attributes:
        texts: the text without the spaces around it; "" for a cell that is missing or has a type.
        typed: an object array: the number or the time itself, or None.
    """

    texts: pa.Array
    typed: np.ndarray

    @classmethod
    def of_texts(cls, texts: pa.Array) -> Self:
        trimmed = pc.utf8_trim_whitespace(texts.cast(pa.large_string())).fill_null("")
        return cls(trimmed, np.broadcast_to(np.array(None), len(texts)))

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def is_typed(self) -> np.ndarray:
        return np.not_equal(self.typed, np.array(None))

    @cached_property
    def is_blank(self) -> np.ndarray:
        return (pc.binary_length(self.texts).to_numpy() == 0) & ~self.is_typed

    @cached_property
    def is_gap(self) -> np.ndarray:
        """Which cells are missing, if the column holds numbers or times."""
        return matches(self.texts, GAP) & ~self.is_typed

    def numbers(self, spelling: Spelling) -> np.ndarray:
        """Each cell's number, or NaN."""
        values = spelling.numbers(self.texts)
        values[self.is_typed] = [float(cell) if cells.is_number(cell) else np.nan for cell in self.typed[self.is_typed]]
        return values

    def seconds(self, spelling: Spelling) -> np.ndarray:
        """Each cell's time in seconds since 1970, or NaN."""
        values = spelling.seconds(self.texts)
        values[self.is_typed] = [
            np.nan if cells.is_number(cell) else _seconds(cell) for cell in self.typed[self.is_typed]
        ]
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


def _seconds(time: datetime.date | np.datetime64) -> float:
    return pd.Timestamp(time).timestamp()
