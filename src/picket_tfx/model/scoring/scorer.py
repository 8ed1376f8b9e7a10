"""The encoder, the network and the judge, and the ways to run them together."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property

import keras
import numpy as np
import tensorflow as tf

from picket_tfx.model.encoding import subwords
from picket_tfx.model.encoding.codebook import Codebook
from picket_tfx.model.encoding.encoder import Encoded, Encoder
from picket_tfx.model.network.network import Network, by_column
from picket_tfx.model.scoring.blame import untangle
from picket_tfx.model.scoring.judge import Judge, Judgement
from picket_tfx.model.scoring.repair import Repairer

_CHUNK_CELLS = 8_192


class Scorer:
    """`judge` and `repair` are TensorFlow graphs for any number of rows, which a SavedModel can carry."""

    def __init__(self, encoder: Encoder, network: Network, judge: Judge) -> None:
        self.encoder, self.network, self.judge_layer = encoder, network, judge
        self.codebook: Codebook = encoder.codebook
        self.settings, self.groups, self.pool = network.settings, network.groups, network.pool
        self._chunk_rows = int(np.clip(2 ** int(np.log2(_CHUNK_CELLS / self.groups.size)), 64, 1024))
        self._compiled: Future[Callable[[Encoded], Judgement]] | None = None

    @property
    def weights(self) -> dict[str, keras.Variable]:
        """By the names that they are saved under."""
        return {weight.name: weight for weight in (*self.network.weights, *self.judge_layer.weights)}

    @property
    def variables(self) -> list[tf.Variable]:
        """What a SavedModel has to track, beside `encoder`."""
        return [weight.value for weight in self.weights.values()]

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

    def blame(self, rows: Encoded, judged: Judgement) -> np.ndarray:
        """[rows, columns]: the chance that a cell is wrong, if its row is corrupted."""
        return untangle(self.judge_all, self.judge_layer.log_priors.numpy(), rows, judged)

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

    @cached_property
    def repair(self) -> Repairer:
        with tf.init_scope():
            return Repairer(self.network)
