"""Finds the table in a grid of text cells, as a CSV file or a sheet holds it: header, rows and ragged rows."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from picket_tfx.core.errors import InputError
from picket_tfx.core.text import counted
from picket_tfx.formats.readers.source import check_names

LOGGER = logging.getLogger(__name__)
RECORDS = pa.large_list(pa.large_string())
_SAMPLE = 1000


@dataclass(frozen=True)
class Grid:
    """A table found among records.

    Attributes:
        cells: a text column for each name; a short row is null where it ends.
        header: the number of the record that holds the names, or None.
        rows: the number of the record behind each row of `cells`.
        ragged: row number -> how its length differs from the header's.
    """

    cells: pa.Table
    header: int | None
    rows: np.ndarray
    ragged: dict[int, str]


def find_table(records: pa.Array, path: Path) -> Grid:
    """Read `records` (lists of text cells) as a table, passing over titles, blank rows and blank margins."""
    values = pc.utf8_trim_whitespace(records.values)
    offsets = records.offsets.to_numpy()
    starts, lengths = offsets[:-1], np.diff(offsets)
    filled_before = np.concatenate([[0], np.cumsum(pc.binary_length(values).to_numpy() > 0)])
    filled = np.diff(filled_before[offsets])
    rows = np.flatnonzero(filled)
    if not len(rows):
        raise InputError(f"{path.name} is empty")

    def record(number: int) -> list[str]:
        return values[offsets[number] : offsets[number + 1]].to_pylist()

    # A title fills far fewer cells than a row does. A header may leave one unnamed, for an index.
    usual = np.median(filled[rows[:_SAMPLE]])
    top = int(np.argmax((filled[rows] >= min(usual, max(2, 0.6 * usual))) & (lengths[rows] >= usual)))
    if top:
        LOGGER.warning("%s: passed over %s above the header", path.name, counted(top, "title line"))
    names = record(rows[top])
    header = None if _is_data(names, [record(number) for number in rows[top + 1 : top + 21]]) else int(rows[top])
    if header is None:
        LOGGER.warning("%s has no header, so its columns are named column_1, column_2 and so on", path.name)
        names = [f"column_{at + 1}" for at in range(len(names))]
    rows = rows[top + (header is not None) :]
    while not names[-1] and not (lengths[rows] >= len(names)).any():
        names.pop()
    check_names([name or f"column_{at + 1}" for at, name in enumerate(names)], path)

    starts, lengths, width = starts[rows], lengths[rows], len(names)
    columns = {}
    for at, name in enumerate(names):
        column = values.take(pa.array(starts + at, mask=lengths <= at))
        if name or pc.any(pc.not_equal(column, "")).as_py():
            columns[name or f"column_{at + 1}"] = column
    # A delimiter that ends every line is a habit of the writer; on one line it means that cells have shifted.
    overflows = filled_before[starts + lengths] > filled_before[starts + np.minimum(lengths, width)]
    padded = (lengths > width) & ~overflows & (lengths == np.median(lengths[:_SAMPLE] if len(rows) else 0))
    ragged = {
        int(row): f"has {counted(int(lengths[row]), 'cell')} where the header has {width}"
        for row in np.flatnonzero((lengths != width) & ~padded)
    }
    return Grid(pa.table(columns), header, rows, ragged)


def _is_data(first: list[str], below: list[list[str]]) -> bool:
    """Whether `first` has a number above every column of numbers, other than rising ones such as years."""
    numbers = pd.DataFrame([first, *below]).to_numpy()
    numbers = pd.to_numeric(numbers.ravel(), errors="coerce").astype(float).reshape(numbers.shape)
    if not below:
        return False
    above = numbers[0, (np.isfinite(numbers[1:]).mean(axis=0) > 0.5) & (np.arange(numbers.shape[1]) < len(first))]
    return len(above) > 0 and bool(np.isfinite(above).all()) and not (np.diff(above) > 0).all()
