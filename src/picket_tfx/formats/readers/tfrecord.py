"""TFRecord files of tf.Example, read with TensorFlow alone. Records are written back byte for byte."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tensorflow as tf

from picket_tfx.core.errors import InputError
from picket_tfx.formats.readers.source import CHUNK_ROWS, Cells, InputFile, Source, Spool, check_names
from picket_tfx.formats.records.parsing import as_example, parse
from picket_tfx.formats.records.shards import read_batches

_SAMPLE = 1000


def read(files: Sequence[InputFile]) -> Source:
    """Read files of tf.Example. A feature has the type that most records give it; the others are problems."""
    spool, sizes = Spool(), []
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for file in files:
        first_row = len(spool)
        for records in read_batches(str(file.path)):
            spool.extend(records)
            _vote(records, votes)
        sizes.append(len(spool) - first_row)
    kinds = {name: votes[name].most_common(1)[0][0] for name in sorted(votes)}
    if len(spool) and not kinds:
        raise InputError(f"{files[0].path.name} holds no tf.Example with a feature")
    check_names(list(kinds), files[0].path)

    problems: dict[int, str] = {}
    batches = []
    for index, records in enumerate(spool.read(np.arange(len(spool)))):
        batch, found = parse(records, kinds, "other records have")
        problems |= {index * CHUNK_ROWS + at: problem.reason for at, problem in found.items()}
        batches.append(batch)
    added = [_as_features(file.added_cells(kinds)) for file in files]

    def write(numbers: np.ndarray, target: Path) -> None:
        origins = np.searchsorted(np.cumsum(sizes), numbers, side="right")
        with tf.io.TFRecordWriter(str(target), "GZIP" if target.suffix == ".gz" else "") as writer:
            for record, origin in zip(itertools.chain.from_iterable(spool.read(numbers)), origins, strict=True):
                writer.write(record + added[origin])

    columns: dict[str, Cells] = {
        name: pa.chunked_array([_column(pa.concat_arrays([each[name] for each in batches]))]) for name in kinds
    }
    return Source(columns, sizes, problems, write)


def _vote(records: list[bytes], votes: dict[str, Counter[str]]) -> None:
    """Count the types that a sample of the records gives each feature."""
    sample = [as_example(record) for record in records[:: max(1, len(records) // _SAMPLE)]]
    # Joined records parse as one with the features of all, which finds those too rare for the sample.
    merged = as_example(b"".join(records))
    sample += [merged] if merged is not None else map(as_example, records)
    for example in filter(None, sample):
        for name, feature in example.features.feature.items():
            if kind := feature.WhichOneof("kind"):
                votes[name][kind] += 1


def _as_features(cells: dict[str, str | int | None]) -> bytes:
    """An Example of these cells. Joined to a record, it parses as more features of that record."""
    example = tf.train.Example()
    for name, value in cells.items():
        if isinstance(value, int):
            example.features.feature[name].int64_list.value.append(value)
        elif value is not None:
            example.features.feature[name].bytes_list.value.append(value.encode())
    return example.SerializeToString(deterministic=True)


def _column(lists: pa.Array) -> pa.Array:
    """Plain cells where no record has more than one value."""
    lengths = pc.list_value_length(lists).to_numpy()
    if lengths.max() > 1:
        return lists
    return lists.values.take(pa.array(lists.offsets.to_numpy()[:-1], mask=lengths == 0))
