"""A table that our reader read, as numbered tf.Examples."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from picket_tfx.formats.records import shards
from picket_tfx.formats.records.examples import as_stored, encode, number_records
from picket_tfx.formats.tables import Table
from picket_tfx.proto.picket_pb2 import RowNote
from picket_tfx.table import cells

_TEXT = pa.large_binary()
_CHUNK_CELLS = 2_000_000


@dataclass(frozen=True)
class Chunk:
    """Some rows as records, which of them are readable, and a hash of each one's key or else its cells."""

    records: np.ndarray
    readable: np.ndarray
    hashes: np.ndarray


def stored_types(table: Table, key: str = "") -> dict[str, pa.DataType]:
    """The type of each column's feature. Whole numbers stay integers despite gaps, and times become ISO 8601 text."""
    sound = table.frame.drop(index=list(table.problems)) if table.problems else table.frame
    return {name: _TEXT if name == key else _stored_type(cells.flatten(column)[0]) for name, column in sound.items()}


def to_chunks(table: Table, types: Mapping[str, pa.DataType], key: str = "") -> Iterator[Chunk]:
    """Every row, shuffled as trainers expect of an ExampleGen, and the same way each time.

    A cell that its type cannot hold is left empty, and its text goes in the row's note.
    """
    originals = _original_records(table)
    step = max(1, _CHUNK_CELLS // table.frame.shape[1])
    for rows in np.split(np.random.default_rng(0).permutation(len(table)), range(step, len(table), step)):
        readable = ~np.isin(rows, list(table.problems))
        problems = {at: table.problems[rows[at]] for at in np.flatnonzero(~readable).tolist()}
        notes = defaultdict(RowNote, {at: RowNote(problem=problem) for at, problem in problems.items()})
        if originals is None:
            records = encode({name: _feature(table, name, rows, types[name], key, notes) for name in table.frame})
        else:
            records = [originals[row] for row in rows]
            for at in problems:
                records[at] = encode({key: table.text(key, [rows[at]])})[0] if key else b""
        names = np.array(records, object)
        if key:
            keys = table.text(key, rows)
            names[keys != ""] = keys[keys != ""]
        numbered: np.ndarray = np.array(number_records(records, rows, notes), object)
        yield Chunk(numbered, readable, pd.util.hash_array(names, categorize=False))


def _stored_type(values: pd.Series) -> pa.DataType:
    values = values.dropna()
    if values.dtype == object and pd.api.types.infer_dtype(values) != "string":
        numbers = values[values.map(cells.is_number).astype(bool)]
        values = numbers.astype(float) if len(numbers) > len(values) / 2 else values
    if values.dtype.kind == "f":
        return pa.int64() if len(values) and ((values % 1 == 0) & (values.abs() < 2.0**53)).all() else pa.float32()
    return pa.int64() if values.dtype.kind in "biu" else _TEXT


def _feature(
    table: Table, name: str, rows: np.ndarray, stored: pa.DataType, key: str, notes: dict[int, RowNote]
) -> pa.Array:
    column = table.frame[name].iloc[rows]
    values, lengths = cells.flatten(column)
    if lengths is not None:
        items = as_stored(values, stored)
        present = np.r_[0, np.cumsum(items.is_valid().to_numpy(zero_copy_only=False))]
        return pa.LargeListArray.from_arrays(present[np.r_[0, np.cumsum(lengths)]], items.drop_null())
    if stored == _TEXT:
        spelled = name == key or column.dtype.kind in "iuf"
        return as_stored(pd.Series(table.text(name, rows)) if spelled else values, stored)
    feature = as_stored(values, stored)
    for at in np.flatnonzero(feature.is_null().to_numpy(zero_copy_only=False) & ~cells.is_missing(values)).tolist():
        notes[at].strays[name] = cells.as_text(values.iloc[at])
    return feature


def _original_records(table: Table) -> list[bytes] | None:
    """The records of TFRecord input, which pass through as they are."""
    if not table.suffix.startswith(".tfrecord"):
        return None
    with tempfile.TemporaryDirectory() as folder:
        table.write(np.arange(len(table)), path := Path(folder, "rows.tfrecord"))
        return shards.read_records([str(path)])
