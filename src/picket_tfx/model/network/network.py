"""PicketNet: every cell's likelihood given the rest of its row, in one pass."""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple, Self, override

import numpy as np
from keras import ops

from picket_tfx.model.encoding.codebook import INVALID, MASKED, OTHER
from picket_tfx.model.encoding.encoder import Encoded, Tensor
from picket_tfx.model.network.candidates import Candidates, Marginals, Pool
from picket_tfx.model.network.heads import NumberHead, TokenHead
from picket_tfx.model.network.layers import CellEmbedding, SeededLayer, TwoStreamLayer, hide
from picket_tfx.model.settings import Settings


class Likelihood(NamedTuple):
    """Each [columns, rows].

    Attributes:
        loss: the cell's negative log-likelihood given the rest of the row.
        evidence: the log of how many times likelier the cell is under noise than under the model.
    """

    loss: Tensor
    evidence: Tensor


class Choices(NamedTuple):
    """One column's values. A value's logit is the product of a query with its vector, plus its bias."""

    vectors: np.ndarray
    biases: np.ndarray


def by_column(rows: Encoded) -> Encoded:
    """Arrays with rows first, as the layers take them: with rows last."""
    return Encoded(ops.transpose(rows.tokens), ops.transpose(rows.numbers), ops.transpose(rows.text, (1, 2, 0)))


class Network(SeededLayer):
    """What both presets share: the cells' embeddings, the stack of layers, and the tokens' marginals.

    Args:
        groups: [groups, size] column numbers. The number of columns pads a short group.
    """

    LAYER: ClassVar[type[TwoStreamLayer]] = TwoStreamLayer

    def __init__(self, pool: Pool, groups: np.ndarray, settings: Settings, **kwargs: Any) -> None:
        rng = np.random.default_rng(settings.seed)
        super().__init__("network", rng, autocast=False, **kwargs)
        self.pool, self.codebook, self.groups, self.settings = pool, pool.codebook, groups, settings
        self.embedding = CellEmbedding(self.codebook, settings.cell_width, rng, dtype=self.dtype_policy)
        self.stack = [
            self.LAYER(f"layer{index}", len(groups), groups.shape[1], settings, rng, dtype=self.dtype_policy)
            for index in range(settings.layers)
        ]
        blank = Marginals(pool, np.zeros((0, len(self.codebook.names)), int), np.zeros(0))
        self.marginals = self.given("marginals", blank.table)
        parts = blank.draw(rng)._asdict().items()
        self.negatives = [self.given(f"negative_{name}", part) if part.size else part for name, part in parts]

    def twin(self, policy: str) -> Self:
        """An untrained network of the same shape, which computes under a Keras dtype `policy`."""
        return type(self)(self.pool, self.groups, self.settings, dtype=policy)

    @abstractmethod
    def states(self, cells: Tensor) -> Tensor:
        """[columns, width, rows], each column's made without its own cell."""

    @abstractmethod
    def queries(self, states: Tensor) -> Tensor:
        """[columns, cell width, rows], to multiply with `Choices.vectors`."""

    @abstractmethod
    def choices(self, column: int, vectors: np.ndarray, log_mass: np.ndarray) -> Choices:
        """From the embeddings [values, cell width] and the log masses of one column's values."""

    @abstractmethod
    def likeliest_numbers(self, states: Tensor) -> Tensor:
        """[numeric columns, rows], on their bent axes."""

    def set_marginals(self, marginals: Marginals) -> None:
        """Also fixes the negatives that scoring uses, so that it is deterministic."""
        self.marginals.assign(marginals.table)
        self.embedding.support.assign(marginals.support)
        for weight, value in zip(self.negatives, marginals.draw(np.random.default_rng(0)), strict=True):
            if value.size:
                weight.assign(value)

    def embed(self, rows: Encoded) -> Tensor:
        return self.embedding(hide(rows.tokens, False), rows.numbers, rows.text)

    def to_slots(self, x: Tensor) -> Tensor:
        if len(self.groups) == 1:
            return x
        return ops.take(ops.pad(x, [[0, 1], [0, 0], [0, 0]]), self.groups.ravel(), axis=0)

    def from_slots(self, x: Tensor) -> Tensor:
        if len(self.groups) == 1:
            return x
        return ops.take(x, np.argsort(self.groups.ravel())[: len(self.codebook.names)], axis=0)


class PicketNet(Network):
    """Each column has a state that starts from a learned vector and reads every cell of its group but its own."""

    def __init__(self, pool: Pool, groups: np.ndarray, settings: Settings, **kwargs: Any) -> None:
        super().__init__(pool, groups, settings, **kwargs)
        self.start = self.normal("start", groups.size, settings.width, 1, scale=0.3)
        self.token_head = TokenHead(self.codebook, settings, self._rng)
        self.number_head = NumberHead(self.codebook, settings, self._rng)

    def call(
        self, rows: Encoded, seen: Encoded | None = None, negatives: Candidates | None = None, training: bool = False
    ) -> Likelihood:
        """Judge the cells of `rows` from those of `seen`, by default the same. Both come from `by_column`."""
        cells = self.embed(rows)
        state = self.states(cells if seen is None else self.embed(seen), training)
        # As tensors: Keras's own `+` takes a column for a bias, and adds it along the rows of a square array.
        negatives = negatives or Candidates(*(weight[:] for weight in self.negatives))
        facts = ops.take(self.marginals, rows.tokens + self.codebook.offsets[:-1, None], axis=0)
        log_share, log_noise, own_mass = ops.unstack(facts, axis=-1)
        embedded = self.embedding(*negatives[:3], columns=self.pool.columns)
        if self.codebook.numeric:
            # The numbers that have no token compete as one candidate; which of them it is, is the number head's job.
            is_number = np.arange(len(self.codebook.names))[:, None] < self.codebook.numeric
            other = self.embed(
                Encoded(ops.full_like(rows.tokens[:, :1], OTHER), 0 * rows.numbers[:, :1], rows.text[..., :1])
            )
            cells = ops.where(((rows.tokens == OTHER) & is_number)[:, None], other, cells)
        log_model = log_share + self.token_head(
            state, cells, own_mass, embedded, negatives.log_mass, columns=self.pool.columns
        )
        if n := self.codebook.numeric:
            log_value, log_noise_value = self.number_head(state, rows.tokens[:n], rows.numbers, log_noise[:n])
            log_model = log_model + ops.pad(log_value, [[0, len(self.codebook.names) - n], [0, 0]])
            log_noise = ops.concatenate([log_noise_value, log_noise[n:]], axis=0)
        unjudged = (rows.tokens == INVALID) | (rows.tokens == MASKED)
        return Likelihood(ops.where(unjudged, 0.0, -log_model), ops.where(unjudged, 0.0, log_noise - log_model))

    @override
    def states(self, cells: Tensor, training: bool = False) -> Tensor:
        cells = self.to_slots(cells)
        state = ops.zeros_like(cells[:, :1]) + ops.cast(self.start, self.compute_dtype)
        for layer in self.stack:
            state = layer(state, cells, training=training)
        return ops.cast(self.from_slots(state), "float32")

    @override
    def queries(self, states: Tensor) -> Tensor:
        return ops.matmul(self.token_head.kernel, states)

    @override
    def choices(self, column: int, vectors: np.ndarray, log_mass: np.ndarray) -> Choices:
        return Choices(vectors, log_mass)

    @override
    def likeliest_numbers(self, states: Tensor) -> Tensor:
        return self.number_head.mode(states)
