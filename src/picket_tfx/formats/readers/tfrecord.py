"""TFRecord files of tf.Example, read with TensorFlow alone. Records are written back byte for byte."""

import collections
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tensorflow as tf

from picket_tfx.core.errors import InputError
from picket_tfx.formats.readers.source import Source, check_names
from picket_tfx.formats.records.parsing import as_example, parse
from picket_tfx.formats.records.shards import read_records

_CHUNK = 4096
_SAMPLE = 1000


def read(paths: Sequence[Path]) -> Source:
    """Read files of tf.Example. A feature has the type that most records give it; the others are problems."""
    records = np.array(read_records(map(str, paths)), object)
    chunks = {start: records[start : start + _CHUNK] for start in range(0, len(records), _CHUNK)}
    kinds = _kinds(records, list(chunks.values()))
    if len(records) and not kinds:
        raise InputError(f"{paths[0].name} holds no tf.Example with a feature")
    check_names(list(kinds), paths[0])
    problems: dict[int, str] = {}
    batches = []
    for start, chunk in chunks.items():
        batch, found = parse(chunk, kinds, "other records have")
        problems |= {start + at: problem.reason for at, problem in found.items()}
        batches.append(batch)
    cells = {name: _column(pa.concat_arrays([batch[name] for batch in batches])) for name in kinds}

    def write(numbers: np.ndarray, target: Path) -> None:
        with tf.io.TFRecordWriter(str(target), "GZIP" if target.suffix == ".gz" else "") as writer:
            for record in records[numbers]:
                writer.write(record)

    return Source(pa.table(cells), problems, write)


def _kinds(records: np.ndarray, chunks: list[np.ndarray]) -> dict[str, str]:
    """Each feature's most common type."""
    sample = [as_example(record) for record in records[:: max(1, len(records) // _SAMPLE)]]
    for chunk in chunks:
        # Joined records parse as one with the features of all, which finds those too rare for the sample.
        merged = as_example(b"".join(chunk))
        sample += [merged] if merged is not None else map(as_example, chunk)
    votes: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for example in filter(None, sample):
        for name, feature in example.features.feature.items():
            if kind := feature.WhichOneof("kind"):
                votes[name][kind] += 1
    return {name: votes[name].most_common(1)[0][0] for name in sorted(votes)}


def _column(lists: pa.Array) -> pa.Array:
    """Plain cells where no record has more than one value."""
    lengths = pc.list_value_length(lists).to_numpy()
    if lengths.max() > 1:
        return lists
    return lists.values.take(pa.array(lists.offsets.to_numpy()[:-1], mask=lengths == 0))
