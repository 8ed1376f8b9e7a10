"""Optimizer steps, compiled by XLA, on one replica or several."""

import itertools
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from picket_tfx.model.training.devices import Hardware

_BLOCK_STEPS, _BLOCK_BYTES = 25, 8 << 20


class Stepper:
    """Trains `layer` on the mean `loss(batch, *shared)`. Make it and the optimizer inside `hardware.strategy.scope()`.

    The optimizer sees all the weights as one vector, so it is traced and compiled once and not once a weight.
    """

    def __init__(
        self, hardware: Hardware, layer: keras.Layer, loss: Callable[..., tf.Tensor], optimizer: keras.Optimizer
    ) -> None:
        self._strategy, self._replicas, self._loss, self._optimizer = (
            hardware.strategy,
            hardware.replicas,
            loss,
            optimizer,
        )
        self._weights = layer.trainable_weights
        self._seeds = [each for each in layer.non_trainable_variables if each.name == "seed_generator_state"]
        self._sizes = [int(np.prod(weight.shape)) for weight in self._weights]
        with self._strategy.scope():
            self._vector = keras.Variable(np.concatenate([weight.numpy().ravel() for weight in self._weights]))
            optimizer.build([self._vector])
        self._take_block = tf.function(self._block, jit_compile=True, autograph=False)
        # Summing gradients across replicas cannot be compiled with them.
        self._own_gradient = tf.function(self._gradient, jit_compile=True, autograph=False)
        self._take_one = tf.function(self._across, autograph=False)

    def __call__(self, steps: Iterable[tuple[Any, ...]]) -> None:
        """Take a step on each `(batch, *shared)`, and leave the new weights in the layer.

        They are nests of arrays of one shape. A batch's rows are dealt to the replicas; every worker passes the same.
        """
        if self._replicas == 1:
            self._in_blocks(steps)
        else:
            for batch, *shared in steps:
                self._take_one(self._dealt(batch), *shared)
        parts = np.split(self._vector.numpy(), np.cumsum(self._sizes)[:-1])
        for weight, part in zip(self._weights, parts, strict=True):
            weight.assign(part.reshape(weight.shape))

    def _in_blocks(self, steps: Iterable[tuple[Any, ...]]) -> None:
        """A call costs more than a step does, so each takes many, while this thread makes the next ones' input."""
        steps, running = iter(steps), list[Future]()
        with ThreadPoolExecutor(1) as thread:
            for first in steps:
                size = np.clip(_BLOCK_BYTES // sum(part.nbytes for part in tf.nest.flatten(first)), 1, _BLOCK_STEPS)
                taken = [first, *itertools.islice(steps, size - 1)]
                padded = zip(*map(tf.nest.flatten, taken + [first] * (size - len(taken))), strict=True)
                block = tf.nest.pack_sequence_as(first, [tf.constant(np.stack(parts)) for parts in padded])
                if running:
                    running.pop().result()
                running.append(thread.submit(self._run_block, block, tf.constant(len(taken))))
        for last in running:
            last.result()

    def _run_block(self, block: Any, count: tf.Tensor) -> None:
        with self._strategy.scope():
            self._take_block(block, count)

    def _block(self, block: Any, count: tf.Tensor) -> None:
        def step(index: tf.Tensor) -> list[tf.Tensor]:
            inputs = tf.nest.map_structure(lambda part: tf.gather(part, index), block)
            self._optimizer.apply([self._gradient(*inputs)], [self._vector])
            return [index + 1]

        tf.while_loop(lambda index: index < count, step, [0])

    def _across(self, *inputs: Any) -> None:
        self._strategy.run(lambda *own: self._optimizer.apply([self._own_gradient(*own)], [self._vector]), args=inputs)

    def _dealt(self, batch: Any) -> Any:
        def deal(context: tf.distribute.experimental.ValueContext) -> Any:
            own = slice(context.replica_id_in_sync_group, None, self._replicas)
            return tf.nest.map_structure(lambda part: tf.constant(part[own]), batch)

        return self._strategy.experimental_distribute_values_from_function(deal)

    def _gradient(self, *inputs: Any) -> tf.Tensor:
        parts = tf.split(self._vector.value, self._sizes)
        values = [tf.reshape(part, weight.shape) for weight, part in zip(self._weights, parts, strict=True)]
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(values)
            with keras.StatelessScope(list(zip(self._weights, values, strict=True))) as scope:
                loss = self._loss(*inputs) / self._replicas
        for seed in self._seeds:  # Dropout's, which would otherwise drop the same units at every step.
            if (advanced := scope.get_current_value(seed)) is not None:
                seed.assign(advanced)
        found = tape.gradient(loss, values, unconnected_gradients="zero")
        return tf.concat([tf.reshape(tf.convert_to_tensor(gradient), [-1]) for gradient in found], axis=0)
