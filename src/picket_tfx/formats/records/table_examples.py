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
from picket_tfx.formats.records.examples import INT64, as_stored, encode, number_records
from picket_tfx.formats.tables import Table
from picket_tfx.proto.picket_pb2 import RowNote
from picket_tfx.table import cells
from picket_tfx.table.profile import Holds
from picket_tfx.table.spec import ColumnSpec, TableSpec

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
    return {name: _TEXT if name == key else _stored_type(table, name) for name in table.names}


def stored_spec(table: Table, types: Mapping[str, pa.DataType]) -> TableSpec:
    """The table's spec. Numbers that a Schema stores as text are described as that text."""
    as_text = [name for name in table.names if types[name] == _TEXT and table.profile(name).holds == Holds.NUMBERS]
    texts = {name: ColumnSpec.infer(pd.Series(table.text(name, table.readable), name=name)) for name in as_text}
    return TableSpec({**table.spec.columns, **texts})


def to_chunks(table: Table, types: Mapping[str, pa.DataType], key: str = "") -> Iterator[Chunk]:
    """Every row, shuffled as trainers expect of an ExampleGen, and the same way each time.

    A cell that its type cannot hold is left empty, and its text goes in the row's note.
    """
    originals = _original_records(table)
    is_readable = np.isin(np.arange(len(table)), table.readable)
    step = max(1, _CHUNK_CELLS // len(table.names))
    for rows in np.split(np.random.default_rng(0).permutation(len(table)), range(step, len(table), step)):
        readable = is_readable[rows]
        problems = {at: table.problems[rows[at]] for at in np.flatnonzero(~readable).tolist()}
        notes = defaultdict(RowNote, {at: RowNote(problem=problem) for at, problem in problems.items()})
        if originals is None:
            records = encode(
                {name: _feature(table, own, types[name], key, notes) for name, own in table.take(rows).items()}
            )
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


def _stored_type(table: Table, name: str) -> pa.DataType:
    profile = table.profile(name)
    if profile.holds == Holds.CATEGORIES:
        given = pd.Series(table.take(table.readable, [name])[name].dropna().unique().tolist())
        return {"b": pa.int64(), "i": pa.int64(), "f": pa.float32()}.get(given.dtype.kind, _TEXT)
    if profile.holds != Holds.NUMBERS:
        return _TEXT
    if profile.whole and int(profile.lowest) in INT64 and int(profile.highest) in INT64:
        return pa.int64()
    # Unsigned 64-bit codes fit neither type of number.
    return pa.float32() if table.spec.columns[name].kind.is_measure else _TEXT


def _feature(table: Table, column: pd.Series, stored: pa.DataType, key: str, notes: dict[int, RowNote]) -> pa.Array:
    name, (values, lengths) = str(column.name), cells.flatten(column)
    if lengths is not None:
        items = as_stored(values, stored)
        present = np.r_[0, np.cumsum(items.is_valid().to_numpy(zero_copy_only=False))]
        return pa.LargeListArray.from_arrays(present[np.r_[0, np.cumsum(lengths)]], items.drop_null())
    if stored == _TEXT:
        spelled = name == key or table.profile(name).holds == Holds.NUMBERS
        return as_stored(pd.Series(table.text(name, column.index)) if spelled else values, stored)
    # Text that the reader left among numbers is a stray, even where pandas would take it for a number.
    has_strays = values.dtype == object and table.profile(name).holds == Holds.NUMBERS
    feature = as_stored(values.mask([isinstance(cell, str) for cell in values]) if has_strays else values, stored)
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
