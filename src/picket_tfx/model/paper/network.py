"""The paper's own network (section 4), from the same layers: one masked column a pass."""

from typing import Any, override

import numpy as np
from keras import ops

from picket_tfx.model.encoding.codebook import MASKED, OTHER, STATES
from picket_tfx.model.encoding.encoder import Encoded, Tensor
from picket_tfx.model.network.candidates import Candidates, Pool
from picket_tfx.model.network.layers import TwoStreamLayer, axis_position
from picket_tfx.model.network.network import Choices, Likelihood, Network
from picket_tfx.model.settings import Settings

_NEGATIVES = 4


class PaperLayer(TwoStreamLayer):
    """Every column attends to every one, all share their weights, and the states are normalised."""

    @override
    def _weight_owners(self) -> tuple[int, int]:
        return 1, 1

    @override
    def _attended(self) -> np.ndarray:
        return np.ones((self.size, self.size))

    @override
    def _schema_stream(self, cells: Tensor) -> Tensor:
        groups, size = self.groups, self.size
        values = ops.reshape(ops.matmul(self.schema_values[0, :, :, 0], cells), (groups, size, self.settings.heads, -1))
        mixed = ops.matmul(ops.cast(self.schema_attention(), cells.dtype), ops.swapaxes(values, 1, 2))
        return ops.reshape(ops.swapaxes(mixed, 1, 2), (groups * size, self.settings.width, -1))

    @override
    def _normalised(self, state: Tensor) -> Tensor:
        return state * ops.rsqrt(ops.mean(state * state, axis=1, keepdims=True) + 1e-6)


class PaperNet(Network):
    """Squared error for numbers; for words, cross-entropy over the cosine similarities to four negatives."""

    LAYER = PaperLayer

    def __init__(self, pool: Pool, groups: np.ndarray, settings: Settings, **kwargs: Any) -> None:
        super().__init__(pool, groups, settings, **kwargs)
        self.decoder = self.normal("decoder", len(self.codebook.names), 1, settings.width, scale=0.1)

    def draw_negatives(self, rng: np.random.Generator) -> Candidates:
        """Values drawn evenly from each column's domain."""
        starts = self.pool.starts[:, None]
        places = rng.integers(starts[:-1] + 1, starts[1:], (len(starts) - 1, _NEGATIVES))
        return self.pool.gather(places, np.ones(places.shape), tuple(range(len(places))))

    def call(self, rows: Encoded) -> Likelihood:
        """The evidence is the loss itself. The negatives are fixed, so that scoring is deterministic."""
        negatives = self.draw_negatives(np.random.default_rng(0))
        loss = self.losses(rows, self.states(self.embed(rows)), negatives)
        return Likelihood(loss, loss)

    def one_pass(self, cells: Tensor, masked: Tensor, training: bool = False) -> Tensor:
        """[columns, width, rows] of `cells`, with the column that is 1 in `masked` [columns] hidden."""
        blank = ops.take(self.embedding.tokens, self.codebook.offsets[:-1] + MASKED, axis=0)
        state = self.to_slots(ops.where(masked[:, None, None] > 0, ops.cast(blank, cells.dtype)[:, :, None], cells))
        for layer in self.stack:
            state = layer(state, state, training=training)
        return ops.cast(self.from_slots(state), "float32")

    @override
    def states(self, cells: Tensor) -> Tensor:
        """[columns, width, rows], each column's from the pass that masked it."""
        each = ops.eye(len(self.codebook.names))
        return ops.fori_loop(
            0,
            len(self.codebook.names),
            lambda column, done: done + each[column][:, None, None] * self.one_pass(cells, each[column]),
            ops.zeros_like(cells, "float32"),
        )

    def losses(self, rows: Encoded, state: Tensor, negatives: Candidates) -> Tensor:
        """[columns, rows]. A cell without a value has none."""
        direction, numeric = _unit(state), self.codebook.numeric
        own = ops.sum(direction * _unit(self.embed(rows)), axis=1)
        others = ops.matmul(ops.swapaxes(_unit(self.embedding(*negatives[:3])), 1, 2), direction)
        loss = ops.logaddexp(own, ops.logsumexp(others, axis=1)) - own
        if numeric:
            error = ops.matmul(self.decoder, state)[:numeric, 0] - axis_position(rows.numbers, self.codebook).straight
            loss = ops.concatenate([ops.square(ops.clip(error, -1e3, 1e3)), loss[numeric:]], axis=0)
        return ops.where((rows.tokens == OTHER) | (rows.tokens >= STATES), loss, 0.0)

    @override
    def queries(self, states: Tensor) -> Tensor:
        return states

    @override
    def choices(self, column: int, vectors: np.ndarray, log_mass: np.ndarray) -> Choices:
        """As in `PicketNet`. A numeric column's last value stands for any number, and always wins."""
        barred = np.arange(len(vectors)) < len(vectors) - 1 if column < self.codebook.numeric else log_mass < -1e8
        return Choices(np.asarray(_unit(vectors)), (-1e9 * barred).astype("float32"))

    @override
    def likeliest_numbers(self, states: Tensor) -> Tensor:
        axes = self.codebook.axes
        offset, gain = (np.array(x / axes.scale, "float32")[:, None] for x in (axes.mean - axes.center, axes.spread))
        numbers = ops.matmul(self.decoder[: self.codebook.numeric], states)[:, 0] * gain + offset
        return axis_position(numbers, self.codebook).bent


def _unit(vectors: Tensor) -> Tensor:
    vectors = ops.cast(vectors, "float32")
    return vectors * ops.rsqrt(ops.sum(vectors * vectors, axis=1, keepdims=True) + 1e-9)
