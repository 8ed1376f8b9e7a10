"""Serialized tf.Examples as a frame, and columns as serialized features."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import tensorflow as tf
from numpy.typing import ArrayLike
from tensorflow_metadata.proto.v0 import schema_pb2
from tfx_bsl.coders import example_coder

from picket_tfx.formats.records.parsing import parse
from picket_tfx.formats.records.schema import arrow_types
from picket_tfx.proto.picket_pb2 import RowNote
from picket_tfx.table import cells
from picket_tfx.table.batch import NO_NUMBER, Batch, Problem

INT64 = range(-(2**63), 2**63)
_LISTS = {pa.int64(): "int64_list", pa.float32(): "float_list", pa.large_binary(): "bytes_list"}
# The first bytes of a record from our reader: RowNote.number, and the tag of the field after it.
_HEAD = np.dtype([("tag", "S2"), ("number", "<i8"), ("next", "S2")])
_NUMBER_TAG = RowNote(number=0).SerializeToString()[:2]
_NOTE_TAGS = [note.SerializeToString()[:2] for note in (RowNote(problem="?"), RowNote(strays={"?": "?"}))]


class Decoder:
    """Decodes under a Schema, whose features are the frame's columns. A bad record never fails its batch."""

    def __init__(self, schema: schema_pb2.Schema, key: str = "") -> None:
        # Types alone: a Schema's shapes and domains are for the checks to judge.
        self.types, self._key = arrow_types(schema), key
        self._kinds = {name: _LISTS[stored] for name, stored in self.types.items()}

    def __call__(self, records: Sequence[bytes] | np.ndarray) -> Batch:
        records = list(records)
        batch, problems = parse(records, self._kinds, "the Schema has")
        frame = pd.DataFrame({name: _cells(batch[name]) for name in batch}, pd.RangeIndex(len(records)))
        heads = np.array(records, f"S{_HEAD.itemsize}").view(_HEAD)
        numbers = np.where(heads["tag"] == _NUMBER_TAG, heads["number"], NO_NUMBER)
        noted = np.flatnonzero((numbers != NO_NUMBER) & np.isin(heads["next"], _NOTE_TAGS))
        _apply_notes({int(at): records[at] for at in noted if at not in problems}, frame, problems)
        return Batch(frame, problems, numbers, _ids(records, batch.get(self._key), numbers))


def encode(columns: Mapping[str, Any]) -> list[bytes]:
    """A tf.Example for each row of equally long columns of numbers, bools, text, or lists of those.

    The same values always give the same bytes. None and NaN give a feature with no value.
    """
    parts = [_encode_column(name, values) for name, values in columns.items()]
    return pc.binary_join_element_wise(*parts, pa.scalar(b"", pa.large_binary())).to_pylist()


def as_stored(column: pd.Series, stored: pa.DataType) -> pa.Array:
    """A column of single cells in one of a feature's three types. A cell that the type cannot hold becomes null."""
    if stored == pa.large_binary():
        codes, distinct = pd.factorize(column)
        texts = [cells.as_text(value).encode(errors="replace") or None for value in distinct]
        return pa.array([*texts, None], stored).take(np.where(codes < 0, len(texts), codes))
    if column.dtype.kind in "bi" or (column.dtype.kind == "u" and column.max() < INT64.stop):
        return pa.array(column.to_numpy(np.int64)).cast(stored, safe=False)
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    cast = column.astype(object) if column.dtype.kind in "OM" else column
    values = pd.to_numeric(cast, errors="coerce").to_numpy(float, na_value=np.nan)
    if stored == pa.int64():
        return _as_integers(column, values)
    with np.errstate(over="ignore"):
        return pa.array(values.astype(np.float32), mask=np.isnan(values))


def append_features(records: Sequence[bytes] | np.ndarray, columns: Mapping[str, Any]) -> list[bytes]:
    """The records with more features. Joined Examples parse as one, so the records' own bytes are untouched."""
    return [record + more for record, more in zip(records, encode(columns), strict=True)]


def replace_features(record: bytes, features: bytes) -> bytes:
    """The record with each feature of the serialized Example `features` in place of its own, and its row number."""
    example, note = tf.train.Example.FromString(record + features), RowNote.FromString(record)
    example.DiscardUnknownFields()
    number = RowNote(number=note.number).SerializeToString() if note.HasField("number") else b""
    return number + example.SerializeToString(deterministic=True)


def number_records(records: Sequence[bytes], numbers: ArrayLike, notes: Mapping[int, RowNote]) -> list[bytes]:
    """The records behind their row `numbers`, and behind the `notes` at some positions."""
    heads = np.zeros(len(records), [("tag", "S2"), ("number", "<i8")])
    heads["tag"], heads["number"] = _NUMBER_TAG, numbers
    prefixes = heads.view(f"V{heads.itemsize}").tolist()
    for at, note in notes.items():
        prefixes[at] += note.SerializeToString(deterministic=True)
    return [prefix + record for prefix, record in zip(prefixes, records, strict=True)]


def content_hashes(records: Sequence[bytes] | np.ndarray, seed: int = 0) -> np.ndarray:
    """A uint64 for each record, the same in every process."""
    return pd.util.hash_array(np.array(records, object), hash_key=f"{seed:016d}", categorize=False)


def _as_integers(column: pd.Series, values: np.ndarray) -> pa.Array:
    """`values` are the column's cells as floats, which may have rounded the large ones."""
    with np.errstate(invalid="ignore"):
        fits = values % 1 == 0
    large = np.flatnonzero(fits & (np.abs(values) >= cells.LEAST_INEXACT))
    exact = [int(Decimal(cell) if isinstance(cell, str) else cell) for cell in column.iloc[large]]
    fits[large] = [integer in INT64 for integer in exact]
    integers = np.where(np.abs(values) < cells.LEAST_INEXACT, values, 0).astype(np.int64)
    integers[large] = [integer if integer in INT64 else 0 for integer in exact]
    return pa.array(integers, mask=~fits)


def _cells(lists: pa.Array) -> np.ndarray:
    offsets = lists.offsets.to_numpy()
    lengths, values = np.diff(offsets), _values(lists.values)
    if (lengths == 1).all():
        return values
    many = np.flatnonzero(lengths > 1)
    too_large = values.dtype.kind == "i" and (np.abs(values.astype(float)) >= cells.LEAST_INEXACT).any()
    plain = values.dtype != object and not len(many) and not too_large
    column = np.full(len(lists), np.nan if plain else None, float if plain else object)
    column[lengths == 1] = values[offsets[:-1][lengths == 1]]
    for at in many:
        column[at] = values[offsets[at] : offsets[at + 1]].tolist()
    return column


def _values(values: pa.Array) -> np.ndarray:
    if pa.types.is_integer(values.type):
        return values.to_numpy(zero_copy_only=False, writable=True)
    coded = values.dictionary_encode()
    if pa.types.is_floating(values.type):
        # By way of text, so that the float32 nearest to 0.1 becomes 0.1 and not 0.10000000149.
        distinct = coded.dictionary.cast(pa.string()).cast(pa.float64()).to_numpy()
    else:
        distinct = np.array([cells.as_text(value) for value in coded.dictionary.to_pylist()], object)
    return distinct[coded.indices.to_numpy()]


def _apply_notes(noted: Mapping[int, bytes], frame: pd.DataFrame, problems: dict[int, Problem]) -> None:
    strays: dict[str, np.ndarray] = {}
    for at, record in noted.items():
        note = RowNote.FromString(record)
        if note.problem:
            problems[at] = Problem(note.problem)
        for name in note.strays.keys() & set(frame.columns):
            if name not in strays:
                strays[name] = frame[name].to_numpy(object, copy=True)
            strays[name][at] = note.strays[name]
    for name, column in strays.items():
        frame[name] = column


def _ids(records: list[bytes], keys: pa.Array | None, numbers: np.ndarray) -> np.ndarray:
    ids = np.full(len(records), "", object)
    if keys is not None:
        offsets = keys.offsets.to_numpy()
        present = np.diff(offsets) > 0
        ids[present] = [cells.as_text(key) for key in _values(keys.values)[offsets[:-1][present]].tolist()]
    numbered = (ids == "") & (numbers != NO_NUMBER)
    ids[numbered] = list(map(str, numbers[numbered].tolist()))
    if len(rest := np.flatnonzero(ids == "")):
        ids[rest] = [f"{value:016x}" for value in content_hashes([records[at] for at in rest]).tolist()]
    return ids


def _encode_column(name: str, values: Any) -> pa.Array:
    """Each cell as an Example of one feature, since the encoder orders several features differently in each process."""
    array = values if isinstance(values, pa.Array) else pa.array(values, from_pandas=True)
    if pa.types.is_list(array.type) or pa.types.is_large_list(array.type):
        offsets = array.offsets.cast(pa.int64())
        return _encode_lists(name, pa.LargeListArray.from_arrays(offsets, _stored(array.values)))
    coded = _stored(array).dictionary_encode()
    distinct = len(coded.dictionary)
    lists = pa.LargeListArray.from_arrays(np.arange(distinct + 1), coded.dictionary)
    lists = pa.concat_arrays([lists, pa.nulls(1, lists.type)])
    return _encode_lists(name, lists).take(coded.indices.fill_null(distinct))


def _encode_lists(name: str, lists: pa.Array) -> pa.Array:
    batch = pa.RecordBatch.from_arrays([lists], [name])
    return pa.array(example_coder.RecordBatchToExamplesEncoder().encode(batch), pa.large_binary())


def _stored(values: pa.Array) -> pa.Array:
    if pa.types.is_floating(values.type):
        return values.cast(pa.float32(), safe=False)
    whole = pa.types.is_integer(values.type) or pa.types.is_boolean(values.type)
    return values.cast(pa.int64() if whole else pa.large_binary())
