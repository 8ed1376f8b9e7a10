"""A batch of queries inside the SavedModel.

Features of one type share a tensor, so the number of ops that a query costs hardly grows with the number of features.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from tensorflow_metadata.proto.v0 import schema_pb2


class Block(NamedTuple):
    """Padded `values` [features, rows, width], and int32 `counts` [features, rows] of those that were given."""

    values: tf.Tensor
    counts: tf.Tensor


type Batch = list[Block]


@dataclass(frozen=True)
class Group:
    """All the features of one type that hold one value a row, or one feature that holds lists."""

    features: tuple[schema_pb2.Feature, ...]
    dtype: tf.DType
    is_list: bool

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @property
    def blank(self) -> np.int64 | np.float32 | bytes:
        """What pads a block."""
        if self.dtype == tf.string:
            return b""
        return np.int64(0) if self.dtype == tf.int64 else np.float32("nan")


def fixed_size(feature: schema_pb2.Feature) -> int:
    """How many values the Schema's shape demands; 0 if it has none."""
    return math.prod(dimension.size for dimension in feature.shape.dim) if feature.HasField("shape") else 0


def given_mask(block: Block) -> tf.Tensor:
    """[features, rows, width]: which values are not padding."""
    return tf.range(tf.shape(block.values)[2]) < tf.expand_dims(block.counts, 2)
