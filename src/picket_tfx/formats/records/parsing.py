"""Serialized tf.Examples as Arrow lists, with TensorFlow alone. A bad record never fails its batch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import tensorflow as tf
from google.protobuf.message import DecodeError

from picket_tfx.table import cells
from picket_tfx.table.batch import Problem

_DTYPES = {"bytes_list": tf.string, "float_list": tf.float32, "int64_list": tf.int64}
_NOUNS = {"bytes_list": "text", "float_list": "a float", "int64_list": "an integer"}
_RETRY_ROWS = 128
_parse_example = tf.train.Example.FromString


def as_example(record: bytes) -> Any:
    """The parsed record, or None if it is no tf.Example."""
    try:
        return _parse_example(record)
    except (DecodeError, UnicodeError):
        return None


def parse(
    records: Sequence[bytes] | np.ndarray, kinds: Mapping[str, str], expecting: str
) -> tuple[dict[str, pa.Array], dict[int, Problem]]:
    """Each feature's list of values in each record, and by position the records that were read in part or not at all.

    Args:
        kinds: "bytes_list", "float_list" or "int64_list", by feature.
        expecting: who says so, for a reason: "the Schema has".
    """
    # TensorFlow's parser is several times as fast as tfx_bsl's, but lets through some bytes that other readers refuse.
    sound = [b"" if as_example(record) is None else record for record in records]
    problems = {at: Problem("the record is not a tf.Example") for at, own in enumerate(sound) if own != records[at]}
    if (parsed := _attempt(sound, kinds)) is None:
        for start in range(0, len(sound), _RETRY_ROWS):
            if _attempt(run := sound[start : start + _RETRY_ROWS], kinds) is None:
                for at, record in enumerate(run, start):
                    sound[at], problem = _sound_part(record, kinds, expecting)
                    problems |= {at: problem} if problem else {}
        parsed = _parsed(sound, kinds)
    lists = {
        name: pa.LargeListArray.from_arrays(
            splits.numpy(), pa.array(values.numpy(), pa.large_binary() if values.dtype == tf.string else None)
        )
        for name, values, splits in zip(kinds, parsed.ragged_values, parsed.ragged_row_splits, strict=True)
    }
    return lists, dict(sorted(problems.items()))


def _attempt(records: list[bytes], kinds: Mapping[str, str]) -> Any:
    try:
        return _parsed(records, kinds)
    except (tf.errors.InvalidArgumentError, UnicodeDecodeError):  # The error may quote the record's bytes.
        return None


def _parsed(records: list[bytes], kinds: Mapping[str, str]) -> Any:
    # The op itself, since tf.io.parse_example spends longer on each feature than a short run takes to parse.
    return tf.raw_ops.ParseExampleV2(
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


def _sound_part(record: bytes, kinds: Mapping[str, str], expecting: str) -> tuple[bytes, Problem | None]:
    """The record's features that are of their kind, and the first that is not."""
    sound, problem = tf.train.Example(), None
    for name, feature in sorted(_parse_example(record).features.feature.items(), reverse=True):
        # An empty list is a missing value, whatever its type.
        if name in kinds and (found := feature.WhichOneof("kind")) and (values := list(getattr(feature, found).value)):
            if found == kinds[name]:
                getattr(sound.features.feature[name], found).value.extend(values)
            else:
                reason = f"{name} is stored as {_NOUNS[found]}, where {expecting} {_NOUNS[kinds[name]]}"
                problem = Problem(reason, name, cells.as_text(values if len(values) > 1 else values[0]))
    return sound.SerializeToString(), problem
