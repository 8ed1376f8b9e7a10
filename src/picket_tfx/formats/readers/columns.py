"""The cells that were read, held compactly, and typed alike in whichever rows are asked for."""

import contextlib
from typing import Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from picket_tfx.core import limits
from picket_tfx.core.errors import InputError
from picket_tfx.formats.readers.source import Cells, take
from picket_tfx.table import cells, frames
from picket_tfx.table.distinct import Coded, Distinct
from picket_tfx.table.profile import Holds, Profile, decimal_commas, profile_columns, profile_text
from picket_tfx.table.spellings import as_datetimes

_TEXT_TYPES = (pa.null(), pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary())


class Column(Protocol):
    profile: Profile

    def take(self, rows: np.ndarray) -> pd.Series:
        """Numbers, times, text or lists, on a RangeIndex. A stray word stays a string among its column's numbers."""

    def text(self, rows: np.ndarray) -> np.ndarray:
        """Each cell as the input spelled it, or "" where it is missing."""


def type_columns(
    found: dict[str, Cells], sound: np.ndarray, text_is_a_type: bool, decimal_comma: bool
) -> dict[str, Column]:
    """Empties `found`, so that each column is held once.

    Only the rows numbered in `sound` decide a column's type, since the cells of a ragged row may have shifted.
    """
    names, coded = list(found), {}
    columns: dict[str, Column] = {}
    for name in names:
        own = found.pop(name)
        if isinstance(own, np.ndarray) or own.type in _TEXT_TYPES:
            coded[name] = _coded(own)
            _check_sizes(name, coded[name][1])
        else:
            _check_sizes(name, own)
            columns[name] = _TypedColumn(name, own, sound)
        pa.default_memory_pool().release_unused()
    counted = {name: (own.distinct, own.counts(sound)) for name, (own, _) in coded.items()}
    for name, comma in decimal_commas(counted, decimal_comma).items():
        distinct, counts = counted.pop(name)
        profile = profile_text(name, distinct, counts, comma, text_is_a_type)
        columns[name] = _CodedColumn(*coded.pop(name), counts, profile)
    return {name: columns[name] for name in names}


class _TypedColumn:
    """A column whose format gives it a type other than text."""

    def __init__(self, name: str, own: pa.ChunkedArray, sound: np.ndarray) -> None:
        self._cells = own
        self.profile = profile_columns([self.take(sound).rename(name)])[name]

    def take(self, rows: np.ndarray) -> pd.Series:
        return frames.from_arrow(take(self._cells, rows))

    def text(self, rows: np.ndarray) -> np.ndarray:
        some = take(self._cells, rows)
        if pa.types.is_integer(some.type) or pa.types.is_floating(some.type):
            return some.cast(pa.large_string()).fill_null("").to_numpy()
        return np.array(["" if value is None else str(value) for value in some.to_pylist()], object)


class _CodedColumn:
    """A column of text, or of cells of several types. Each distinct cell is read once."""

    def __init__(self, coded: Coded, spelled: pa.Array, counts: np.ndarray, profile: Profile) -> None:
        distinct, self._codes = coded
        self._spelled, self.profile = spelled, profile
        self._values: np.ndarray | None = None
        if profile.holds == Holds.WORDS:
            self._is_blank = distinct.is_blank
            return
        read = distinct.numbers if profile.holds == Holds.NUMBERS else distinct.seconds
        values = read(profile.spelling)
        self._is_stray = np.isnan(values) & ~distinct.is_gap & (counts > 0)
        self._strays = {at: spelled[at].as_py().strip() for at in np.flatnonzero(self._is_stray).tolist()}
        self._values = as_datetimes(values) if profile.holds == Holds.TIMES else _compact(distinct, values)

    def take(self, rows: np.ndarray) -> pd.Series:
        codes = self._codes[rows]
        if self._values is None:
            return pc.utf8_trim_whitespace(self._spelled.take(pa.array(codes, mask=self._is_blank[codes]))).to_pandas()
        values = self._values[codes]
        if len(strays := np.flatnonzero(self._is_stray[codes])):
            values = values.astype(object)
            values[strays] = [self._strays[code] for code in codes[strays].tolist()]
        return pd.Series(values, dtype=values.dtype)

    def text(self, rows: np.ndarray) -> np.ndarray:
        return self._spelled.take(self._codes[rows]).to_numpy(zero_copy_only=False)


def _compact(distinct: Distinct, numbers: np.ndarray) -> np.ndarray:
    """As int64 if every distinct cell is such a number; else as floats, or as objects where a float would round one."""
    exact = distinct.exact(numbers)
    if np.isfinite(numbers).all() and (numbers % 1 == 0).all():
        with contextlib.suppress(OverflowError, FloatingPointError), np.errstate(invalid="raise"):
            return exact.astype(np.int64)
    return exact


def _coded(column: Cells) -> tuple[Coded, pa.Array]:
    """The column by its distinct cells, and each of those as the input spelled it."""
    if isinstance(column, np.ndarray):
        coded = Coded.of(pd.Series(column, dtype=object))
        typed = pa.array(list(map(cells.as_text, coded.distinct.typed)), pa.large_string())
        return coded, pc.if_else(coded.distinct.is_typed, typed, coded.distinct.texts)
    is_bytes = column.type in (pa.binary(), pa.large_binary())
    filled = column.cast(pa.large_binary() if is_bytes else pa.large_string()).fill_null(b"" if is_bytes else "")
    encoded = filled.dictionary_encode()
    spelled = encoded.chunks[-1].dictionary  # The chunks share one.
    if is_bytes:
        spelled = pa.array([each.decode(errors="backslashreplace") for each in spelled.to_pylist()], pa.large_string())
    codes = np.concatenate([chunk.indices.to_numpy() for chunk in encoded.chunks]).astype(
        np.min_scalar_type(len(spelled))
    )
    return Coded(Distinct.of_texts(spelled), codes), spelled


def _check_sizes(name: str, column: pa.Array | pa.ChunkedArray) -> None:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
        _check_longest(name, pc.list_value_length(column), limits.MAX_LIST_LENGTH, "list of {:,} values")
        column = pc.list_flatten(column)
    if column.type in (pa.string(), pa.large_string()):
        _check_longest(name, pc.utf8_length(column), limits.MAX_CELL_LENGTH, "cell of {:,} characters")
    elif column.type in (pa.binary(), pa.large_binary()):
        _check_longest(name, pc.binary_length(column), limits.MAX_CELL_LENGTH, "cell of {:,} bytes")


def _check_longest(name: str, lengths: pa.ChunkedArray, limit: int, what: str) -> None:
    longest = pc.max(lengths).as_py() or 0
    if longest > limit:
        raise InputError(f"column {name!r} has a {what.format(longest)}; the limit is {limit:,}")
