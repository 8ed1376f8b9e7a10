"""A batch of queries as the guarded classifier takes it: of the shapes that it parses, or as tf.Examples."""

import numpy as np
import tensorflow as tf

from picket_tfx.serving.blocks import Batch, Block, fixed_size, given_mask
from picket_tfx.serving.layout import Layout

_FIELDS = {tf.int64: "int64_list", tf.float32: "float_list", tf.string: "bytes_list"}
_MESSAGES = {tf.int64: "Int64List", tf.float32: "FloatList", tf.string: "BytesList"}


def with_fixed_sizes(layout: Layout, batch: Batch) -> Batch:
    """With as many values as each fixed shape demands, so that one bad query does not fail a model's parsing."""
    sized = []
    for group, (values, counts) in zip(layout.groups, batch, strict=True):
        sizes = np.array([[fixed_size(feature)] for feature in group.features], "int32")
        if group.is_list:
            values = tf.pad(values, [[0, 0], [0, 0], [0, sizes.max()]], constant_values=group.blank)
        else:
            counts = tf.minimum(counts, 1)
        if group.dtype == tf.float32:
            never_nan = np.array([name not in layout.gappy for name in group.names])[:, None, None]
            values = tf.where(~given_mask(Block(values, counts)) & never_nan, 0.0, values)
        sized.append(Block(values, tf.where(sizes > 0, sizes, counts)))
    return sized


def to_examples(layout: Layout, batch: Batch) -> tf.Tensor:
    """Serialized tf.Examples [rows], which leave out the features that have no value."""
    entries = []
    for group, (values, counts) in zip(layout.groups, batch, strict=True):
        ones = tf.ones_like(counts[:, :, None])
        listed = _encode(_MESSAGES[group.dtype], counts[:, :, None], value=values)
        feature = _encode("Feature", ones, **{_FIELDS[group.dtype]: listed})
        keys = tf.broadcast_to(tf.constant(group.names)[:, None, None], tf.shape(ones))
        entry = _encode("Features.FeatureEntry", tf.concat([ones, ones], 2), key=keys, value=feature)
        entries.append(_encode("Features", tf.minimum(counts[:, :, None], 1), feature=entry))
    features = tf.strings.reduce_join(tf.concat(entries, 0), 0)
    return tf.reshape(_encode("Example", tf.ones_like(features, tf.int32), features=features), [-1])


def _encode(message: str, sizes: tf.Tensor, **fields: tf.Tensor) -> tf.Tensor:
    return tf.expand_dims(tf.io.encode_proto(sizes, list(fields.values()), list(fields), f"tensorflow.{message}"), -1)
