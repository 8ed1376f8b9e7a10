"""Serialized tf.Examples as Arrow lists, with TensorFlow alone. A bad record never fails its batch."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import tensorflow as tf
from google.protobuf.message import DecodeError

from picket_tfx.table import cells
from picket_tfx.table.batch import Problem

_DTYPES = {"bytes_list": tf.string, "float_list": tf.float32, "int64_list": tf.int64}
_NOUNS = {"bytes_list": "text", "float_list": "a float", "int64_list": "an integer"}
_RETRY_ROWS = 128  # A batch that fails is tried in runs of this many, so that few records are taken apart in Python.
_parse_example = tf.train.Example.FromString


class Parsed(NamedTuple):
    """Each feature's values in each record, and by position the records that were read in part or not at all."""

    lists: dict[str, pa.Array]
    problems: dict[int, Problem]


class _SoundPart(NamedTuple):
    """A `record` of the features that are of their kind, and the `problem` of the first that is not."""

    record: bytes
    problem: Problem | None


def as_example(record: bytes) -> tf.train.Example | None:
    """The parsed record, or None if it is no tf.Example."""
    try:
        return _parse_example(record)
    except (DecodeError, UnicodeError):
        return None


def parse(records: Sequence[bytes] | np.ndarray, kinds: Mapping[str, str], expecting: str) -> Parsed:
    """Read the features in `kinds` from every record.

    Args:
        kinds: "bytes_list", "float_list" or "int64_list", by feature.
        expecting: who says so, for a reason: "the Schema has".
    """
    # TensorFlow's parser is several times as fast as tfx_bsl's, but lets through some bytes that other readers refuse.
    sound = [b"" if as_example(record) is None else record for record in records]
    problems = {at: Problem("the record is not a tf.Example") for at, own in enumerate(sound) if own != records[at]}
    if (lists := _attempt(sound, kinds)) is None:
        for run in itertools.batched(range(len(sound)), _RETRY_ROWS, strict=False):
            if _attempt([sound[at] for at in run], kinds) is not None:
                continue
            for at in run:
                sound[at], problem = _sound_part(sound[at], kinds, expecting)
                if problem:
                    problems[at] = problem
        lists = _lists(sound, kinds)
    return Parsed(lists, dict(sorted(problems.items())))


def _attempt(records: list[bytes], kinds: Mapping[str, str]) -> dict[str, pa.Array] | None:
    try:
        return _lists(records, kinds)
    except (tf.errors.InvalidArgumentError, UnicodeDecodeError):  # The error may quote the record's bytes.
        return None


def _lists(records: list[bytes], kinds: Mapping[str, str]) -> dict[str, pa.Array]:
    # The op itself, since tf.io.parse_example spends longer on each feature than a short run takes to parse.
    parsed = tf.raw_ops.ParseExampleV2(
        serialized=tf.constant(records, tf.string),
        ragged_keys=list(kinds),
        ragged_value_types=[_DTYPES[kind] for kind in kinds.values()],
        ragged_split_types=[tf.int64] * len(kinds),
        num_sparse=0,
        **{
            name: []
            for name in ("names", "sparse_keys", "sparse_types", "dense_keys", "dense_defaults", "dense_shapes")
        },
    )
    return {
        name: pa.LargeListArray.from_arrays(
            splits.numpy(), pa.array(values.numpy(), pa.large_binary() if values.dtype == tf.string else None)
        )
        for name, values, splits in zip(kinds, parsed.ragged_values, parsed.ragged_row_splits, strict=True)
    }


def _sound_part(record: bytes, kinds: Mapping[str, str], expecting: str) -> _SoundPart:
    sound, problem = tf.train.Example(), None
    for name, feature in sorted(_parse_example(record).features.feature.items(), reverse=True):
        # An empty list is a missing value, whatever its type.
        if name in kinds and (found := feature.WhichOneof("kind")) and (values := list(getattr(feature, found).value)):
            if found == kinds[name]:
                getattr(sound.features.feature[name], found).value.extend(values)
            else:
                reason = f"{name} is stored as {_NOUNS[found]}, where {expecting} {_NOUNS[kinds[name]]}"
                problem = Problem(reason, name, cells.as_text(values if len(values) > 1 else values[0]))
    return _SoundPart(sound.SerializeToString(), problem)
