"""The values that the network expects in a row's blamed cells, in TensorFlow ops that a SavedModel can carry."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from picket_tfx.model.encoding.codebook import MISSING, OTHER
from picket_tfx.model.encoding.encoder import Encoded, Tensor
from picket_tfx.model.network.candidates import CHUNK
from picket_tfx.model.network.layers import hide
from picket_tfx.model.network.network import Network, by_column


class Repair(NamedTuple):
    """The rows that blame one column, and its likeliest value in each: float64 numbers, or string words."""

    rows: Tensor
    values: Tensor


class Repairer:
    """Keeps the embedding of every value, so make it once `network` is trained."""

    def __init__(self, network: Network) -> None:
        self._network, self._book, pool = network, network.codebook, network.pool
        columns = pool.chunk_columns(len(pool.tokens))
        firsts = CHUNK * np.searchsorted(columns, np.arange(len(pool.values)))
        spans = list(zip(firsts, pool.starts, pool.starts[1:], strict=False))
        places = np.repeat(pool.starts[list(columns)], CHUNK)
        for first, start, stop in spans:
            places[first : first + stop - start] = np.arange(start, stop)
        everything = pool.gather(places.reshape(-1, CHUNK), np.ones(len(places)), columns)
        embedded = network.embedding(*map(tf.constant, everything[:3]), columns=columns).numpy()
        embedded = embedded.transpose(0, 2, 1).reshape(len(places), -1)

        log_mass = network.marginals.numpy()[pool.global_tokens, 0]
        log_mass -= np.log(np.bincount(pool.global_tokens)[pool.global_tokens], dtype="float32")
        is_word = np.arange(len(pool.tokens)) >= pool.starts[self._book.numeric + self._book.text]
        log_mass[(pool.tokens == MISSING) | (is_word & (pool.tokens == OTHER))] = -1e9
        self._choices = [
            (*map(tf.constant, network.choices(column, embedded[first:][: stop - start], log_mass[start:stop])), values)
            for column, ((first, start, stop), values) in enumerate(
                zip(spans, map(tf.constant, pool.values), strict=True)
            )
        ]

    def __call__(self, rows: Encoded, blamed: tf.Tensor, columns: Iterable[int]) -> dict[int, Repair]:
        """For each of `columns`, the values expected from the cells that are not `blamed` [rows, columns].

        A value is never missing, unless its column has none that the model could name.
        """
        suspects = tf.where(tf.reduce_any(blamed, axis=1))[:, 0]
        blamed, rows = tf.gather(blamed, suspects), Encoded(*(tf.gather(part, suspects) for part in rows))
        network, cells = self._network, tf.where(blamed)
        states = network.states(network.embed(by_column(rows._replace(tokens=hide(rows.tokens, blamed)))))

        def by_own_column(of_cells: tf.Tensor) -> list[tf.Tensor]:
            return tf.dynamic_partition(of_cells, tf.cast(cells[:, 1], tf.int32), len(self._choices))

        own_rows = by_own_column(tf.gather(suspects, cells[:, 0]))
        queries = by_own_column(tf.gather_nd(tf.transpose(network.queries(states), (2, 0, 1)), cells))
        numbers = by_own_column(tf.gather_nd(self._numbers(states), cells)) if self._book.numeric else []
        repairs = {}
        for column in columns:
            vectors, log_mass, values = self._choices[column]
            best = tf.gather(values, tf.argmax(tf.matmul(queries[column], vectors, transpose_b=True) + log_mass, 1))
            if column < self._book.numeric:
                best = tf.where(tf.math.is_nan(best), numbers[column], best)
            repairs[column] = Repair(own_rows[column], best)
        return repairs

    def _numbers(self, states: tf.Tensor) -> tf.Tensor:
        """Float64 [rows, columns]: each numeric column's likeliest number among those that have no token."""
        axes = self._book.axes
        bent = tf.cast(tf.transpose(self._network.likeliest_numbers(states[: self._book.numeric])), tf.float64)
        numbers = tf.sinh(bent * axes.stretch + axes.shift) * axes.scale + axes.center
        numbers, rounding = tf.minimum(tf.maximum(numbers, axes.lowest), axes.highest), 10.0**axes.decimals
        return tf.pad(tf.round(numbers * rounding) / rounding, [[0, 0], [0, len(self._choices) - self._book.numeric]])
