"""TFRecord files of tf.Example, read with TensorFlow alone. Records are written back byte for byte."""

import collections
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tensorflow as tf
from google.protobuf.message import DecodeError

from picket_tfx.core.errors import InputError
from picket_tfx.formats.source import Source, check_names

_CHUNK = 4096
_SAMPLE = 1000
_TYPES = {"bytes_list": tf.string, "float_list": tf.float32, "int64_list": tf.int64}


def read(paths: Sequence[Path]) -> Source:
    """Read files of tf.Example. A feature has the type that most records give it; the others are problems."""
    records = np.concatenate([_records(path) for path in paths])
    chunks = {start: records[start : start + _CHUNK] for start in range(0, len(records), _CHUNK)}
    kinds = _kinds(records, list(chunks.values()))
    if len(records) and not kinds:
        raise InputError(f"{paths[0].name} holds no tf.Example with a feature")
    check_names(list(kinds), paths[0])
    problems: dict[int, str] = {}
    batches = []
    for start, chunk in chunks.items():
        try:
            batches.append(_parse(chunk, kinds))
        except (tf.errors.InvalidArgumentError, UnicodeDecodeError):  # the error quotes the record's bytes
            sound, reasons = zip(*(_sound_part(record, kinds) for record in chunk), strict=True)
            problems |= {start + at: reason for at, reason in enumerate(reasons) if reason}
            batches.append(_parse(np.array(sound, dtype=object), kinds))
    cells = {name: _column(pa.concat_arrays([batch[name] for batch in batches])) for name in kinds}

    def write(numbers: np.ndarray, target: Path) -> None:
        with tf.io.TFRecordWriter(str(target), _compression(target)) as writer:
            for record in records[numbers]:
                writer.write(record)

    return Source(pa.table(cells), problems, write)


def _compression(path: Path) -> str:
    return "GZIP" if path.suffix == ".gz" else ""


def _records(path: Path) -> np.ndarray:
    try:
        batches = tf.data.TFRecordDataset(str(path), _compression(path)).batch(_CHUNK)
        return np.concatenate([np.empty(0, dtype=object), *batches.as_numpy_iterator()])
    except tf.errors.DataLossError as error:
        raise InputError(f"{path.name} is damaged, or is not a TFRecord file (a gzipped one ends in .gz)") from error


def _features(record: bytes) -> Any:
    """The features of a record, or None where it does not parse."""
    try:
        return tf.train.Example.FromString(record).features.feature
    except (DecodeError, UnicodeError):
        return None


def _kinds(records: np.ndarray, chunks: list[np.ndarray]) -> dict[str, str]:
    """Each feature's most common type."""
    sample = [_features(record) for record in records[:: max(1, len(records) // _SAMPLE)]]
    for chunk in chunks:
        # Joined records parse as one with the features of all, which finds those too rare for the sample.
        merged = _features(b"".join(chunk))
        sample += [merged] if merged is not None else map(_features, chunk)
    votes: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for features in filter(None, sample):
        for name, feature in features.items():
            if kind := feature.WhichOneof("kind"):
                votes[name][kind] += 1
    return {name: votes[name].most_common(1)[0][0] for name in sorted(votes)}


def _sound_part(record: bytes, kinds: dict[str, str]) -> tuple[bytes, str]:
    """The record without what cannot be read, and why anything was dropped."""
    features = _features(record)
    if features is None:
        return b"", "the record is not a tf.Example"
    sound, reason = {}, ""
    for name, expected in kinds.items():
        kind = features[name].WhichOneof("kind")
        if kind == expected:
            sound[name] = features[name]
        elif kind and getattr(features[name], kind).value:
            reason = f"{name} is stored as {kind} where other records have {expected}"
    return tf.train.Example(features=tf.train.Features(feature=sound)).SerializeToString(), reason


def _parse(chunk: np.ndarray, kinds: dict[str, str]) -> dict[str, pa.Array]:
    spec = {name: tf.io.RaggedFeature(_TYPES[kind], row_splits_dtype=tf.int64) for name, kind in kinds.items()}
    columns = {}
    for name, ragged in tf.io.parse_example(chunk, spec).items():
        values = pa.array(ragged.values.numpy(), pa.large_binary() if ragged.dtype == tf.string else None)
        columns[name] = pa.LargeListArray.from_arrays(ragged.row_splits.numpy(), values)
    return columns


def _column(lists: pa.Array) -> pa.Array:
    """Plain cells where no record has more than one value."""
    lengths = pc.list_value_length(lists).to_numpy()
    if lengths.max() > 1:
        return lists
    return lists.values.take(pa.array(lists.offsets.to_numpy()[:-1], mask=lengths == 0))
