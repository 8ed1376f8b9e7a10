"""A fitted model: the encoder, the network and the judge, and the ways to run them."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property

import numpy as np
import tensorflow as tf

from picket_tfx.core.settings import Settings
from picket_tfx.model import subwords
from picket_tfx.model.candidates import CHUNK, Pool
from picket_tfx.model.codebook import MISSING, OTHER, Codebook
from picket_tfx.model.encoder import Encoded, Encoder
from picket_tfx.model.judge import Judge, Judgement
from picket_tfx.model.layers import hide
from picket_tfx.model.network import PicketNet, by_column
from picket_tfx.model.paper import PaperJudge, PaperNet

_CHUNK_CELLS = 8_192


class PicketModel:
    """`judge`, `states` and `expected` are TensorFlow graphs for any number of rows, which a SavedModel can carry."""

    def __init__(self, encoder: Encoder, groups: np.ndarray, settings: Settings) -> None:
        self.encoder, self.groups, self.settings = encoder, groups, settings
        self.codebook: Codebook = encoder.codebook
        self.pool = Pool(encoder)
        self.network = self.new_network()
        self.judge_layer = (PaperJudge if settings.preset == "paper" else Judge)(self.codebook)
        self._chunk_rows = int(np.clip(2 ** int(np.log2(_CHUNK_CELLS / groups.size)), 64, 1024))
        self._compiled: Future | None = None

    def new_network(self, policy: str = "float32") -> PicketNet | PaperNet:
        return (PaperNet if self.settings.preset == "paper" else PicketNet)(
            self.pool, self.groups, self.settings, dtype=policy
        )

    @property
    def variables(self) -> list[tf.Variable]:
        """What a SavedModel has to track, beside `encoder`."""
        return [weight.value for weight in (*self.network.weights, *self.judge_layer.weights)]

    def judge(self, rows: Encoded) -> Judgement:
        rows = by_column(rows)
        return self.judge_layer(rows, self.network(rows))

    def judge_all(self, rows: Encoded) -> Judgement:
        """`judge` to NumPy arrays, compiled for one shape of chunk and run on every core."""
        count, size, compiled = len(rows.tokens), self._chunk_rows, self.compile().result()

        def chunk(start: int) -> list[np.ndarray]:
            part = rows.take(slice(start, start + size))
            if (own := len(part.tokens)) < size:
                part = Encoded(*(np.concatenate([x, np.zeros((size - own, *x.shape[1:]), x.dtype)]) for x in part))
            return [output.numpy()[:own] for output in compiled(Encoded(*map(tf.constant, part)))]

        with ThreadPoolExecutor(2 * (os.cpu_count() or 1)) as threads:
            parts = list((threads.map if count > size else map)(chunk, range(0, max(count, 1), size)))
        return Judgement(*map(np.concatenate, zip(*parts, strict=True)))

    def compile(self) -> Future[Callable[[Encoded], Judgement]]:
        """Have XLA compile `judge` for one chunk, on another thread, unless it has already been asked to."""
        if self._compiled is None:
            book, rows = self.codebook, self._chunk_rows
            chunk = Encoded(
                tf.zeros([rows, len(book.names)], tf.int32),
                tf.zeros([rows, book.numeric]),
                tf.zeros([rows, book.text, subwords.WIDTH]),
            )
            function = tf.function(self.judge, jit_compile=True, autograph=False).get_concrete_function(chunk)
            thread = ThreadPoolExecutor(1)
            self._compiled = thread.submit(lambda: function(chunk) and function)
            thread.shutdown(wait=False)
        return self._compiled

    def states(self, rows: Encoded, hidden: tf.Tensor) -> tf.Tensor:
        """[columns, width, rows], made without the cells that are `hidden` [rows, columns]."""
        return self.network.states(self.network.embed(by_column(rows._replace(tokens=hide(rows.tokens, hidden)))))

    def expected(self, column: int, state: tf.Tensor) -> tf.Tensor:
        """A column's likeliest value for its `state` [width, rows]: float64 numbers, or string words.

        It is never missing, unless the column has no value that the model could name.
        """
        entry = self.codebook.entries[column]
        best = tf.argmax(self.network.value_logits(column, state, *self._choices[column]), axis=0)
        values = tf.gather(self.pool.values[column], best)
        if not entry.axis:
            return values
        axis = entry.axis
        bent = tf.cast(self.network.likeliest_number(column, state), tf.float64)
        number = tf.clip_by_value(
            axis.center + axis.scale * tf.sinh(bent * axis.stretch + axis.shift), axis.lowest, axis.highest
        )
        rounding = 10.0**axis.decimals
        return tf.where(tf.math.is_nan(values), tf.round(number * rounding) / rounding, values)

    @cached_property
    def _choices(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each column, the embedding and the log mass of every value in the pool."""
        pool = self.pool
        columns = pool.chunk_columns(len(pool.tokens))
        firsts = CHUNK * np.searchsorted(columns, np.arange(len(pool.values)))
        places = np.repeat(pool.starts[list(columns)], CHUNK)
        for first, start, stop in zip(firsts, pool.starts, pool.starts[1:], strict=False):
            places[first : first + stop - start] = np.arange(start, stop)
        with tf.init_scope():
            everything = pool.gather(places.reshape(-1, CHUNK), np.ones(len(places)), columns)
            embedded = self.network.embedding(*map(tf.constant, everything[:3]), columns=columns).numpy()
            log_mass = self.network.marginals.numpy()[pool.global_tokens, 0]
        embedded = embedded.transpose(0, 2, 1).reshape(len(places), -1)
        log_mass -= np.log(np.bincount(pool.global_tokens)[pool.global_tokens], dtype="float32")
        is_word = np.arange(len(pool.tokens)) >= pool.starts[self.codebook.numeric + self.codebook.text]
        log_mass[(pool.tokens == MISSING) | (is_word & (pool.tokens == OTHER))] = -1e9
        return [
            (embedded[first : first + stop - start], log_mass[start:stop])
            for first, start, stop in zip(firsts, pool.starts, pool.starts[1:], strict=False)
        ]
