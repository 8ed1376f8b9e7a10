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
_SIF = 1e-3
_MOST_CELLS = 10_000
_MOST_SUBWORDS = 500_000


def _subwords(text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The bucket of every run of characters in `text` [cells], and the cell that it is in, in order of cell."""
    characters = tf.strings.unicode_decode("\x02\x02" + tf.strings.lower(text, "utf-8") + "\x03", "UTF-8")
    codes, cell = tf.cast(characters.values, tf.int64), characters.value_rowids()
    rolling, buckets, inside = codes, [], []
    for size in range(2, max(_SIZES) + 1):
        rolling = (rolling * 1_000_003 + tf.roll(codes, 1 - size, 0)) % 2_147_483_647
        if size in _SIZES:
            buckets.append((rolling * 48_271 % 2_147_483_647) % _BUCKETS)
            inside.append(tf.concat([cell, tf.fill([size], tf.constant(-1, tf.int64))], 0)[size - 1 : -1] == cell)
    found = tf.where(tf.stack(inside, axis=1))
    return tf.gather_nd(tf.stack(buckets, axis=1), found), tf.gather(cell, found[:, 0])


def embed(text: tf.Tensor, table: tf.Tensor) -> tf.Tensor:
    """[cells, WIDTH] from `text` [cells] and a table from `fit_table`."""
    buckets, cell = _subwords(text)
    sums = tf.sparse.segment_sum(table, buckets, cell, num_segments=tf.size(text))
    return sums[:, :WIDTH] * tf.math.rsqrt(sums[:, WIDTH:] + 1e-6)


def fit_table(text: np.ndarray, seed: int) -> np.ndarray:
    """A row for each bucket: its weighted embedding, then its squared weight. `text` holds a cell a row."""
    text = text[:_MOST_CELLS]
    text = text[: max(1, np.searchsorted(np.cumsum([len(_SIZES) * len(cell) for cell in text]), _MOST_SUBWORDS))]
    buckets, cell = (part.numpy() for part in _subwords(tf.constant(text, tf.string)))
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
