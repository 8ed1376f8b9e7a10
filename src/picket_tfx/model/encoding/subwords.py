"""Text as a vector: subword embeddings summed under frequency (SIF) weights, as in section 4.1.

Subwords are hashed, so an unseen word still has a vector. The embeddings are the leading singular vectors of a
column's weighted subword counts: they take a fraction of a second to find and cannot memorise a row.
"""

import numpy as np
import scipy.sparse
import tensorflow as tf
from sklearn.utils.extmath import randomized_svd

WIDTH = 48
_BUCKETS = 1 << 14
_SIZES = (3, 5)
_PRIME = 2**31 - 1
_SIF = 1e-3
_MOST_CELLS = 10_000
_MOST_SUBWORDS = 500_000


def _subwords(text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The bucket of every run of characters in `text` [cells], and the cell that it starts in, in order of cell.

    A run that goes on into the next cell has the bucket _BUCKETS.
    """
    marked = tf.strings.join(["\x02\x02", tf.strings.lower(text, "utf-8"), "\x03"])
    splits, codes = tf.raw_ops.UnicodeDecode(input=marked, input_encoding="UTF-8", Tsplits=tf.int32)
    cell = tf.searchsorted(splits[1:], tf.range(splits[-1]), side="right")
    left = tf.gather(splits[1:], cell) - tf.range(splits[-1])
    codes = tf.pad(tf.cast(codes, tf.int64), [[0, max(_SIZES)]])
    shifted = [codes[place : place - max(_SIZES)] for place in range(max(_SIZES))]
    buckets = []
    for size in _SIZES:
        # A polynomial hash, whose terms are small enough to be added up before the one remainder is taken.
        hashed = tf.add_n([shifted[at] * (48_271 * 1_000_003 ** (size - 1 - at) % _PRIME) for at in range(size)])
        hashed = tf.cast(tf.truncatemod(hashed, _PRIME), tf.int32)
        buckets.append(tf.where(left >= size, tf.bitwise.bitwise_and(hashed, _BUCKETS - 1), _BUCKETS))
    return tf.reshape(tf.stack(buckets, axis=1), [-1]), tf.reshape(tf.stack([cell] * len(_SIZES), axis=1), [-1])


def as_tensor(table: np.ndarray) -> tf.Tensor:
    """A table from `fit_table` as `embed` takes it."""
    return tf.constant(np.pad(table, [[0, 1], [0, 0]]))


def embed(text: tf.Tensor, table: tf.Tensor) -> tf.Tensor:
    """[cells, WIDTH] from `text` [cells]."""
    sums = tf.sparse.segment_sum(table, *_subwords(text), num_segments=tf.size(text))
    return sums[:, :WIDTH] * tf.math.rsqrt(sums[:, WIDTH:] + 1e-6)


def fit_table(text: np.ndarray, seed: int) -> np.ndarray:
    """A row for each bucket: its weighted embedding, then its squared weight. `text` holds a cell a row."""
    text = text[:_MOST_CELLS]
    text = text[: max(1, np.searchsorted(np.cumsum([len(_SIZES) * len(cell) for cell in text]), _MOST_SUBWORDS))]
    buckets, cell = (part.numpy() for part in _subwords(tf.constant(text, tf.string)))
    buckets, cell = buckets[buckets < _BUCKETS], cell[buckets < _BUCKETS]
    counts = np.bincount(buckets, minlength=_BUCKETS)
    weights = (_SIF / (_SIF + counts / max(1, len(buckets)))).astype("float32")
    used = np.flatnonzero(counts > 1)
    table = np.zeros((_BUCKETS, WIDTH + 1), "float32")
    table[:, WIDTH] = weights**2
    if len(used):
        lengths = np.sqrt(np.bincount(cell, weights[buckets] ** 2)).astype("float32")
        bags = scipy.sparse.csc_matrix((weights[buckets] / lengths[cell], (cell, buckets)), (len(text), _BUCKETS))
        rank = int(np.clip(len(text) // 80, 4, WIDTH))  # More directions would let a small table's rows be memorised.
        _, strengths, directions = randomized_svd(bags[:, used].tocsr(), rank, n_iter=2, random_state=seed)
        # Half whitened: weak directions count, but less than strong ones. The mean square of an entry is about 1.
        gains = np.sqrt(len(text) * len(strengths) / strengths.sum() / np.maximum(strengths, 0.05 * strengths[0]))
        table[used, : len(gains)] = weights[used, None] * directions.T * gains
    return table
