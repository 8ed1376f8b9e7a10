"""The Schema's limits, applied to each query in TensorFlow ops."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from tensorflow_metadata.proto.v0 import schema_pb2

from picket_tfx.formats.records.schema import is_retired
from picket_tfx.serving.blocks import Batch, Block, Group, fixed_size, given_mask
from picket_tfx.serving.layout import Layout
from picket_tfx.table import cells

_ANY_COUNT = 2**31 - 1
_LARGEST_FLOAT = float(np.finfo(float).max)  # As a bound, it keeps out infinity alone.


class Violations(NamedTuple):
    """For each row, the first feature that breaks a limit and a sentence about it; "" where there is none."""

    column: tf.Tensor
    reason: tf.Tensor


class _Range(NamedTuple):
    lowest: float
    highest: float


class Limits(tf.Module):
    """Presence, the number of values, ranges and domains.

    A limit that the Schema sets on a share of a batch, such as `min_domain_mass`, says nothing about one row.

    Args:
        exempt: features that are not checked, such as the key.
    """

    def __init__(self, layout: Layout, exempt: Collection[str] = ()) -> None:
        super().__init__()
        self._layout = layout
        rules = {
            feature.name: _Rule(
                schema_pb2.Feature(name=feature.name) if feature.name in exempt or is_retired(feature) else feature,
                layout,
                group.is_list or feature.name in exempt,
            )
            for group in layout.groups
            for feature in group.features
        }
        self._rule = rules.__getitem__
        keys = [f"{name}\0{word}" for name, rule in rules.items() for word in set(rule.words or ())]
        pairs = tf.lookup.KeyValueTensorInitializer(["", *keys], tf.ones(len(keys) + 1, tf.int32))
        self._words = tf.lookup.StaticHashTable(pairs, 0)

    def __call__(self, batch: Batch) -> Violations:
        names = self._layout.names
        broken = tf.concat([self._broken(*pair) for pair in zip(self._layout.groups, batch, strict=True)], axis=0)
        broken = tf.reshape(tf.transpose(broken, (2, 0, 1)), [-1, broken.shape[0] * broken.shape[1]])
        count = broken.shape[1]
        first = tf.reduce_min(tf.where(broken, np.arange(count), count), axis=1)
        reasons = [(name, reason) for name in names for reason in self._rule(name).reasons]
        column, reason = zip(*reasons, ("", ""), strict=True)
        return Violations(tf.gather(column, first), tf.gather(reason, first))

    def _broken(self, group: Group, block: Block) -> tf.Tensor:
        """[features, limits, rows], in the order of `_Rule.reasons`."""
        rules = [self._rule(name) for name in group.names]

        def each(field: str) -> np.ndarray:
            return np.array([[getattr(rule, field)] for rule in rules])

        values, present = block.values, given_mask(block)
        if group.dtype == tf.string:
            present &= tf.not_equal(values, "")
            known = self._words.lookup(tf.constant([[[f"{name}\0"]] for name in group.names]) + values)
            outside = tf.equal(known, 0) & np.array([[[rule.words is not None]] for rule in rules])
        else:
            values = tf.cast(values, tf.float64)
            present &= ~tf.math.is_nan(values)
            outside = (values < each("lowest")[:, None]) | (values > each("highest")[:, None])
        some = tf.reduce_any(present, axis=2)
        miscounted = some & ((block.counts < each("fewest")) | (block.counts > each("most")))
        return tf.stack([~some & each("required"), miscounted, tf.reduce_any(present & outside, axis=2)], axis=1)


class _Rule:
    def __init__(self, feature: schema_pb2.Feature, layout: Layout, is_list: bool) -> None:
        size, count = fixed_size(feature), feature.value_count
        # SchemaGen calls a feature present when it is there with no value, so the clean rows decide.
        demanded = size > 0 or feature.presence.min_fraction >= 1
        self.required = demanded and feature.name not in layout.gappy
        self.fewest = size or count.min
        self.most = size or min(count.max or _ANY_COUNT, _ANY_COUNT if is_list else 1)
        self.lowest, self.highest = _range(feature)
        self.words = _words(feature, layout.schema)
        ends = {"at least": self.lowest, "at most": self.highest}
        allowed = " and ".join(
            f"{end} {cells.as_text(np.float32(value) if feature.type == schema_pb2.FLOAT else value)}"
            for end, value in ends.items()
            if abs(value) < _LARGEST_FLOAT
        )
        self.reasons = (
            f"{feature.name} is missing, and the Schema requires it",
            f"{feature.name} has the wrong number of values",
            f"{feature.name} is outside the Schema's domain{allowed and ': it must be ' + allowed}",
        )


def _range(feature: schema_pb2.Feature) -> _Range:
    if feature.HasField("bool_domain"):
        return _Range(-np.inf, np.inf) if feature.type == schema_pb2.BYTES else _Range(0.0, 1.0)
    domain = feature.int_domain if feature.HasField("int_domain") else feature.float_domain
    farthest = _LARGEST_FLOAT if feature.float_domain.disallow_inf else np.inf
    return _Range(
        float(domain.min) if domain.HasField("min") else -farthest,
        float(domain.max) if domain.HasField("max") else farthest,
    )


def _words(feature: schema_pb2.Feature, schema: schema_pb2.Schema) -> list[str] | None:
    if feature.distribution_constraints.min_domain_mass < 1:
        return None
    if feature.HasField("bool_domain"):
        return [word for word in (feature.bool_domain.true_value, feature.bool_domain.false_value) if word] or None
    if feature.HasField("string_domain"):
        return list(feature.string_domain.value)
    return next((list(domain.value) for domain in schema.string_domain if domain.name == feature.domain), None)
