"""From a column's state to the likelihood of its cell, under the model and under noise."""

from typing import Any, NamedTuple

import numpy as np
from keras import ops

from picket_tfx.model.encoding.codebook import OTHER, STATES, Codebook
from picket_tfx.model.encoding.encoder import Tensor
from picket_tfx.model.network.layers import SeededLayer, axis_position
from picket_tfx.model.settings import Settings

COMPONENTS = 4
# Where the components' weights, means and log scales start, so that they differ from the first step.
_START = np.linspace([0, -0.5, -1.2], [0, 0.5, -0.4], COMPONENTS, axis=1, dtype="float32")[:, :, None]


class TokenHead(SeededLayer):
    """A softmax over a column's values: p(v | state) is v's share times exp(query . embedding(v)), normalised.

    The embeddings are the input's own, as in section 4.2, so a value that was never seen still has one.
    """

    def __init__(self, codebook: Codebook, settings: Settings, rng: np.random.Generator, **kwargs: Any) -> None:
        super().__init__("token_head", rng, dtype="float32", **kwargs)
        self.offsets = codebook.offsets
        self.kernel = self.normal("kernel", len(codebook.names), settings.cell_width, settings.width, scale=0.05)

    def call(
        self,
        state: Tensor,
        cells: Tensor,
        own_mass: Tensor,
        negatives: Tensor,
        log_mass: Tensor,
        columns: tuple[int, ...],
    ) -> Tensor:
        """[columns, rows]: the log of how many times likelier each cell's token is in its row than in any row."""
        queries = ops.matmul(self.kernel, state)
        own = ops.clip(ops.sum(queries * cells, axis=1), -60, 60)
        logits = ops.matmul(ops.swapaxes(negatives, 1, 2), ops.take(queries, np.array(columns), axis=0))
        sums = ops.sum(ops.exp(ops.clip(logits, -60, 60) + log_mass[:, :, None]), axis=1)
        total = ops.segment_sum(sums, np.array(columns), len(self.offsets) - 1)
        return own - ops.log(total + own_mass * ops.exp(own))


class _Mixture(NamedTuple):
    """Each [columns, COMPONENTS, rows]."""

    log_weights: Tensor
    means: Tensor
    log_scales: Tensor


class NumberLikelihood(NamedTuple):
    """What the number adds to each cell's log-likelihood, and the cell's whole log-likelihood under noise."""

    log_value: Tensor
    log_noise: Tensor


class NumberHead(SeededLayer):
    """A mixture of logistics on the column's axis, discretised at its resolution."""

    def __init__(self, codebook: Codebook, settings: Settings, rng: np.random.Generator, **kwargs: Any) -> None:
        super().__init__("number_head", rng, dtype="float32", **kwargs)
        self.codebook = codebook
        self.kernel = self.normal("kernel", codebook.numeric, 3 * COMPONENTS, settings.width, scale=0.02)

    def mode(self, state: Tensor) -> Tensor:
        """[columns, rows]: the mean of the heaviest component."""
        log_weights, means, _ = self._mixture(ops.matmul(self.kernel, state))
        return ops.sum(ops.softmax(100 * log_weights, axis=1) * means, axis=1)

    def _mixture(self, outputs: Tensor) -> _Mixture:
        logits, means, log_scales = (
            part + bias for part, bias in zip(ops.split(outputs, 3, axis=1), _START, strict=True)
        )
        return _Mixture(logits - ops.logsumexp(logits, axis=1, keepdims=True), means, ops.clip(log_scales, -7, 3))

    def call(self, state: Tensor, tokens: Tensor, numbers: Tensor, log_noise: Tensor) -> NumberLikelihood:
        axes = self.codebook.axes
        bent, straight = axis_position(numbers, self.codebook)
        log_step = np.log(axes.step / axes.scale / axes.stretch)[:, None].astype("float32")
        log_step = log_step - 0.5 * ops.log(1 + numbers * numbers)

        log_weights, means, log_scales = self._mixture(ops.matmul(self.kernel, state[: self.codebook.numeric]))
        distance = ops.abs(bent[:, None] - means) * ops.exp(-log_scales)
        parts = log_weights + _log_logistic(distance, log_step[:, None] - log_scales)
        log_value = ops.logsumexp(parts, axis=1)

        # Noise is half like the column's own values and half a Student's t that is wider than they are.
        alike = _log_logistic(ops.abs(bent) / 0.7, log_step - float(np.log(0.7)))
        wide = np.log(axes.step / (1.5 * axes.spread))[:, None].astype("float32")
        wide = wide - 1.5 * ops.log(2 + ops.square(ops.clip(straight, -1e15, 1e15) / 1.5))
        broad = ops.minimum(ops.logaddexp(alike, wide) + float(np.log(0.5)), 0)
        spike = ops.logaddexp(log_noise, broad + float(np.log(0.7)))
        other = tokens == OTHER
        noise = ops.where(other, broad, ops.where(tokens >= STATES, spike, log_noise))
        return NumberLikelihood(ops.where(other, log_value, 0), noise)


def _log_logistic(distance: Tensor, log_width: Tensor) -> Tensor:
    """The log of a standard logistic's mass in a bin that lies `distance` from its mean. Stable for any width."""
    width = ops.exp(log_width)
    near, far = ops.softplus(distance - width / 2), ops.softplus(-distance - width / 2)
    return ops.where(width < 1e-2, log_width, ops.log(1 - ops.exp(-ops.maximum(width, 1e-2)))) - near - far
