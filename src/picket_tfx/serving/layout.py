"""The features of a query, and the ways into a batch of them: from tf.Examples, raw tensors and frames."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow_metadata.proto.v0 import schema_pb2

from picket_tfx.model.encoding import raw
from picket_tfx.serving.blocks import Batch, Block, Group, fixed_size
from picket_tfx.table import cells
from picket_tfx.table.spec import ColumnSpec, Kind

_PLAIN_NUMBERS = ColumnSpec("", Kind.NUMERIC)
_DTYPES = {schema_pb2.INT: tf.int64, schema_pb2.FLOAT: tf.float32, schema_pb2.BYTES: tf.string}


class _Stored(NamedTuple):
    """`values` in the type that a feature has, and which of them are `given` and not missing."""

    values: tf.Tensor
    given: tf.Tensor


class Layout:
    """The features that a query has.

    Args:
        rows: clean rows, which show what a Schema need not say: which features hold lists, and which have gaps.
        exclude: features that a query does not have, such as the label.
    """

    def __init__(self, schema: schema_pb2.Schema, rows: pd.DataFrame, exclude: Collection[str] = ()) -> None:
        features = [f for f in schema.feature if f.type in _DTYPES and f.name in rows and f.name not in exclude]
        self.schema = schema_pb2.Schema(feature=features, string_domain=schema.string_domain)
        self.gappy = {feature.name for feature in features if cells.is_missing(rows[feature.name]).any()}
        lists = [
            feature.name
            for feature in features
            if max(fixed_size(feature), feature.value_count.max) > 1 or cells.flatten(rows[feature.name])[1] is not None
        ]
        self.groups = [
            Group(single, dtype, False)
            for kind, dtype in _DTYPES.items()
            if (single := tuple(each for each in features if each.type == kind and each.name not in lists))
        ] + [Group((each,), _DTYPES[each.type], True) for each in features if each.name in lists]
        self.names = [name for group in self.groups for name in group.names]

    def batch_spec(self) -> Batch:
        return [
            Block(
                tf.TensorSpec([len(group.names), None, None if group.is_list else 1], group.dtype),
                tf.TensorSpec([len(group.names), None], tf.int32),
            )
            for group in self.groups
        ]

    def from_examples(self, serialized: tf.Tensor) -> Batch:
        spec = {
            name: tf.io.RaggedFeature(group.dtype, row_splits_dtype=tf.int32)
            for group in self.groups
            for name in group.names
        }
        parsed = tf.io.parse_example(serialized, spec)
        return [_padded(group, [parsed[name] for name in group.names]) for group in self.groups]

    def tensor_specs(self) -> dict[str, tf.TensorSpec]:
        """What `from_tensors` takes. An integer that may be missing is a float64, so that it can be NaN."""
        return {
            name: tf.TensorSpec(
                [None, None] if group.is_list else [None],
                tf.float64 if group.dtype == tf.int64 and (group.is_list or name in self.gappy) else group.dtype,
            )
            for group in self.groups
            for name in group.names
        }

    def from_tensors(self, tensors: Mapping[str, tf.Tensor]) -> Batch:
        """NaN and "" are missing, and pad the end of a list."""
        batch = []
        for group in self.groups:
            values, given = map(
                tf.stack, zip(*(_stored(tensors[name], group.dtype) for name in group.names), strict=True)
            )
            padding = [[0, 0], [0, 0], [0, 1]]
            values, given = (
                tf.pad(x, padding, constant_values=blank) if group.is_list else x[:, :, None]
                for x, blank in ((values, group.blank), (given, False))
            )
            batch.append(Block(values, tf.reduce_sum(tf.cast(given, tf.int32), axis=2)))
        return batch

    def from_frame(self, frame: pd.DataFrame) -> Batch:
        batch = []
        for group in self.groups:
            columns, lengths = zip(*(cells.flatten(frame[name]) for name in group.names), strict=True)
            stored = [_stored(_tensor(column, group.dtype), group.dtype) for column in columns]
            if not group.is_list and all(own is None for own in lengths):
                values, given = map(tf.stack, zip(*stored, strict=True))
                batch.append(Block(values[:, :, None], tf.cast(given, tf.int32)))
            else:
                batch.append(_padded(group, [_ragged(*pair, own) for pair, own in zip(stored, lengths, strict=True)]))
        return batch

    def columns(self, batch: Batch, numeric: Collection[str]) -> dict[str, raw.Feature]:
        """Each feature as Picket's encoder takes it. Integers that are not `numeric` become words, unrounded."""
        found: dict[str, raw.Feature] = {}
        for group, block in zip(self.groups, batch, strict=True):
            if group.is_list:
                found[group.names[0]] = tf.RaggedTensor.from_tensor(block.values[0], block.counts[0])
                continue
            numbers = words = values = tf.squeeze(block.values, 2)
            if group.dtype == tf.int64:
                numbers = tf.where(block.counts > 0, tf.cast(values, tf.float64), np.float64("nan"))
                words = tf.where(block.counts > 0, tf.as_string(values), "")
            pairs = zip(*(tf.unstack(each, len(group.names)) for each in (numbers, words)), strict=True)
            found |= {name: pair[name not in numeric] for name, pair in zip(group.names, pairs, strict=True)}
        return found

    def replace(self, batch: Batch, changes: Mapping[str, tuple[tf.Tensor, tf.Tensor]]) -> Batch:
        """With new values in some rows of some features, given by name as the rows and the values."""
        changed = []
        for group, block in zip(self.groups, batch, strict=True):
            own = [(place, *changes[name]) for place, name in enumerate(group.names) if name in changes]
            if own and not group.is_list:
                places = tf.concat(
                    [
                        tf.pad(tf.expand_dims(rows, 1), [[0, 0], [1, 0]], constant_values=place)
                        for place, rows, _ in own
                    ],
                    0,
                )
                stored = [_stored(values, group.dtype) for _, _, values in own]
                values, given = (tf.concat(parts, 0) for parts in zip(*stored, strict=True))
                block = Block(
                    tf.tensor_scatter_nd_update(block.values, places, values[:, None]),
                    tf.tensor_scatter_nd_update(block.counts, places, tf.cast(given, tf.int32)),
                )
            changed.append(block)
        return changed


def _ragged(values: tf.Tensor, given: tf.Tensor, lengths: np.ndarray | None) -> tf.RaggedTensor:
    """The `given` ones among the values of rows that have these `lengths`, or one each."""
    before = np.r_[0, np.cumsum(given)].astype("int32")
    splits = before if lengths is None else before[np.r_[0, np.cumsum(lengths)]]
    return tf.RaggedTensor.from_row_splits(values[given], splits, validate=False)


def _padded(group: Group, columns: list[tf.RaggedTensor]) -> Block:
    if group.is_list:
        counts = columns[0].row_lengths()
        values = tf.pad(columns[0].to_tensor(group.blank), [[0, 0], [0, 1]], constant_values=group.blank)
        return Block(values[None], counts[None])
    splits = tf.stack([column.row_splits for column in columns])
    counts = splits[:, 1:] - splits[:, :-1]
    ends = tf.reshape(tf.cumsum(tf.reshape(counts, [-1])), tf.shape(counts))
    flat = tf.concat([[group.blank], *(column.values for column in columns)], 0)
    return Block(tf.gather(flat, tf.expand_dims(ends * tf.minimum(counts, 1), 2)), counts)


def _stored(values: tf.Tensor, dtype: tf.DType) -> _Stored:
    if dtype == tf.string:
        values = values if values.dtype == tf.string else raw.words(values)
        return _Stored(values, tf.not_equal(values, ""))
    if values.dtype == tf.int64:
        return _Stored(tf.cast(values, dtype), tf.ones_like(values, tf.bool))
    values = raw.numbers(values, _PLAIN_NUMBERS)
    if dtype == tf.float32:
        return _Stored(tf.cast(values, dtype), ~tf.math.is_nan(values))
    given = tf.abs(values) < 2.0**63
    return _Stored(tf.cast(tf.where(given, tf.round(values), np.float64(0)), dtype), given)


def _tensor(column: pd.Series, dtype: tf.DType) -> tf.Tensor:
    if dtype == tf.string:
        positions, distinct = pd.factorize(column)
        return tf.gather(tf.constant([*map(cells.as_text, distinct), ""]), positions % (len(distinct) + 1))
    return tf.constant(column.to_numpy() if column.dtype == "int64" else _PLAIN_NUMBERS.numbers(column))
