"""Turns the cells that were read into the typed frame that the model takes."""

import logging

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from picket_tfx.table import spellings

LOGGER = logging.getLogger(__name__)

# These mean "missing" among numbers and dates only: among countries, NA is Namibia.
_MISSING = r"(?i)^(na|n/a|n\.a\.|#n/a|<na>|nan|nat|null|none|missing|empty|\\N|\?|-+|\.|\x{2013}|\x{2014})$"
_SAMPLE = 2000


def typed_frame(cells: pa.Table, sound: np.ndarray, decimal_comma: bool) -> pd.DataFrame:
    """Numbers, timestamps, strings and lists. A stray word stays a string among the floats of its column.

    Only the rows numbered in `sound` decide a column's type, since the cells of a ragged row may have shifted.
    """
    columns = {name: _decoded(cells[name]) for name in cells.column_names}
    votes = {name: _comma_vote(column) for name, column in columns.items() if pa.types.is_large_string(column.type)}
    usual = sum(votes.values()) or (1 if decimal_comma else -1)
    typed = {
        name: _from_text(name, column, sound, (votes[name] or usual) > 0) if name in votes else _from_typed(column)
        for name, column in columns.items()
    }
    return pd.DataFrame(typed, index=pd.RangeIndex(cells.num_rows))


def as_text(cells: pa.ChunkedArray) -> np.ndarray:
    """Each cell as the input spelled it, or "" where it is missing."""
    column = _decoded(cells)
    if pa.types.is_large_string(column.type) or pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column.cast(pa.large_string()).fill_null("").to_numpy(zero_copy_only=False)
    return np.array(["" if value is None else str(value) for value in column.to_pylist()], dtype=object)


def _decoded(cells: pa.ChunkedArray) -> pa.Array:
    """One array, in which every kind of text is a large_string."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if cells.type in (pa.binary(), pa.large_binary()):
        texts = [None if value is None else value.decode(errors="backslashreplace") for value in cells.to_pylist()]
        return pa.array(texts, pa.large_string())
    if pa.types.is_string(cells.type) or pa.types.is_null(cells.type):
        cells = cells.cast(pa.large_string())
    return pa.concat_arrays(cells.chunks or [pa.array([], cells.type)])


def _from_typed(column: pa.Array) -> pd.Series | np.ndarray:
    kind = column.type
    if pa.types.is_float32(kind):
        # By way of text, so that the float32 nearest to 0.1 becomes 0.1 and not 0.10000000149.
        return column.cast(pa.string()).cast(pa.float64()).to_pandas()
    if pa.types.is_decimal(kind):
        return column.cast(pa.float64()).to_pandas()
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        times = column.to_numpy(zero_copy_only=False).astype("datetime64[us]")
        # pandas cannot hold placeholders such as 9999-12-31, so they become the furthest dates that it can.
        return times.clip(np.datetime64("1678-01-01"), np.datetime64("2262-01-01")).astype("datetime64[ns]")
    if pa.types.is_nested(kind):
        return pd.Series(column.to_pylist(), dtype=object)
    if pa.types.is_time(kind):
        return as_text(pa.chunked_array([column]))
    return column.to_pandas()


def _comma_vote(column: pa.Array) -> int:
    """1 where a column's numbers are written with a decimal comma, -1 with a point, 0 where nothing tells."""
    sample = column.take(np.arange(0, len(column), max(1, len(column) // _SAMPLE))).drop_null()
    comma, point = (int(np.isfinite(spellings.numbers(sample, comma)).sum()) for comma in (True, False))
    return int(np.sign(comma - point)) if max(comma, point) > len(sample) / 4 else 0


def _from_text(name: str, column: pa.Array, sound: np.ndarray, decimal_comma: bool) -> np.ndarray:
    encoded = pc.utf8_trim_whitespace(column).fill_null("").dictionary_encode()
    texts, codes = encoded.dictionary, encoded.indices.to_numpy()
    counts = np.bincount(codes[sound], minlength=len(texts))
    blank = pc.binary_length(texts).to_numpy() == 0
    present = ~blank & ~spellings.matches(texts, _MISSING)

    numbers = spellings.numbers(texts, decimal_comma)
    parsed = np.isfinite(numbers)
    if _mostly(parsed, present, counts) and not _are_codes(texts, parsed, counts):
        stray = present & ~parsed & (counts > 0)
        if stray.any():
            return _with_strays(numbers.astype(object), texts, stray)[codes]
        whole = parsed.all() and np.abs(numbers).max() < 2**53 and (numbers % 1 == 0).all()
        return numbers.astype(np.int64 if whole else np.float64)[codes]

    times = spellings.timestamps(texts)
    if times is None:
        LOGGER.warning("%r is read as text: nothing tells its days from its months. Write dates as YYYY-MM-DD", name)
    elif _mostly(~np.isnat(times), present, counts):
        stray = present & np.isnat(times) & (counts > 0)
        if stray.any():
            iso = np.datetime_as_string(times, "s").astype(object)
            iso[np.isnat(times)] = None
            return _with_strays(iso, texts, stray)[codes]
        return times[codes]
    words = texts.to_numpy(zero_copy_only=False, writable=True)
    words[blank] = None
    return words[codes]


def _mostly(parsed: np.ndarray, present: np.ndarray, counts: np.ndarray) -> bool:
    """Whether the texts that did not parse are strays among those that did, and not categories like them."""
    stray = present & ~parsed & (counts > 0)
    strays, share = counts[stray].sum(), counts[stray].sum() / max(1, counts[present].sum())
    if not counts[parsed].any() or share >= 0.5:
        return False
    if parsed.sum() <= 10:  # 0, 1, 2 and "3+" are levels
        return bool(strays <= 2 or share <= 0.02)
    return bool(share <= 0.1 or stray.sum() <= 5)


def _are_codes(texts: pa.Array, parsed: np.ndarray, counts: np.ndarray) -> bool:
    """Whether digits name things: they are padded with zeros, or are too many for a float to hold."""
    total = counts[parsed].sum()
    if counts[spellings.matches(texts, r"^\d{16,}$")].sum() > total / 2:
        return True
    padded = spellings.matches(texts, r"^0\d+$")
    if not padded.any():
        return False
    widths = pc.binary_length(texts).to_numpy()
    alike = parsed & np.isin(widths, widths[padded]) & spellings.matches(texts, r"^\d{3,}$")
    return bool(counts[padded].sum() > 0.05 * total or counts[alike].sum() > 0.9 * total)


def _with_strays(values: np.ndarray, texts: pa.Array, stray: np.ndarray) -> np.ndarray:
    values[stray] = texts.filter(pa.array(stray)).to_numpy(zero_copy_only=False)
    return values
