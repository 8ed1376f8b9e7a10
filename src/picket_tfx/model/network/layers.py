"""PicketNet's layers (section 4.1).

Activations are [columns, width, rows]. With rows last, every product is a plain matrix product with no transpose
between, and the cost of compiling does not depend on the number of columns.
"""

from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops

from picket_tfx.model.encoding import subwords
from picket_tfx.model.encoding.codebook import INVALID, MASKED, OTHER, STATES, Codebook
from picket_tfx.model.encoding.encoder import Tensor
from picket_tfx.model.settings import Settings, Streams

_BUMPS = np.linspace(-3, 3, 10, dtype="float32")


class SeededLayer(keras.layers.Layer):
    """A layer whose first weights come from a NumPy generator: repeatable, and no op to run.

    A weight is named "layer.weight", and is saved under that name.
    """

    def __init__(self, name: str, rng: np.random.Generator, **kwargs: Any) -> None:
        super().__init__(name=name, **kwargs)
        self._rng = rng
        self.built = True

    def normal(self, name: str, *shape: int, scale: float | None = None) -> keras.Variable:
        """A weight of the given spread; by default, one that keeps the spread of what its last axis multiplies."""
        shape = (max(shape[0], 1), *shape[1:])  # TensorFlow crashes when it sends an empty variable to other workers.
        return self.given(name, self._rng.normal(0, shape[-1] ** -0.5 if scale is None else scale, shape), True)

    def given(self, name: str, value: np.ndarray, trainable: bool = False) -> keras.Variable:
        dtype = "int32" if value.dtype.kind == "i" else "float32"
        return self.add_weight(
            name=f"{self.name}.{name}",
            shape=value.shape,
            dtype=dtype,
            initializer=lambda shape, dtype: value.astype(dtype),
            trainable=trainable,
            autocast=trainable,
        )


class AxisPosition(NamedTuple):
    """Numbers on their column's bent axis, where they are about normal, and in spreads from its mean."""

    bent: Tensor
    straight: Tensor


def axis_position(numbers: Tensor, codebook: Codebook, columns: slice | np.ndarray = slice(None)) -> AxisPosition:
    """Of encoded `numbers` [columns, rows]."""
    axes = codebook.axes
    shift, stretch, gain, offset = (
        np.asarray(field)[columns, None].astype("float32")
        for field in (axes.shift, axes.stretch, axes.scale / axes.spread, (axes.center - axes.mean) / axes.spread)
    )
    bent = ops.sign(numbers) * ops.log(ops.abs(numbers) + ops.sqrt(1 + numbers * numbers))
    return AxisPosition((bent - shift) / stretch, numbers * gain + offset)


class CellEmbedding(SeededLayer):
    """A cell's vector: its token's embedding, plus a projection of its number or its subwords."""

    def __init__(self, codebook: Codebook, width: int, rng: np.random.Generator, **kwargs: Any) -> None:
        super().__init__("embedding", rng, autocast=False, **kwargs)
        self.codebook = codebook
        # A number's or a text's token starts near zero, so that a rare one is read by its value.
        spread = np.where(np.arange(len(codebook.names)) < codebook.numeric + codebook.text, 0.05, 0.5)
        scale = np.repeat(spread, np.diff(codebook.offsets))[:, None]
        self.tokens = self.given("tokens", scale * rng.normal(size=(len(scale), width)), trainable=True)
        # Shrinks the vector of a token that few rows hold, which would otherwise memorise them.
        self.support = self.given("support", np.ones((len(scale), 1)))
        self.numbers = self.normal("numbers", codebook.numeric, width, 2 + len(_BUMPS))
        self.text = self.normal("text", codebook.text, width, subwords.WIDTH, scale=0.5 * subwords.WIDTH**-0.5)

    def call(self, tokens: Tensor, numbers: Tensor, text: Tensor, columns: tuple[int, ...] | None = None) -> Tensor:
        """[columns, width, rows] from tokens and numbers [columns, rows] and text [columns, subwords, rows].

        `columns` says which column each leading entry belongs to, in order, if not one each.
        """
        book, dtype = self.codebook, self.compute_dtype
        which = np.arange(len(book.names)) if columns is None else np.array(columns)
        numeric, textual = which[which < book.numeric], which[(which >= book.numeric)][: text.shape[0]] - book.numeric
        embedded = ops.take(
            ops.cast(ops.cast(self.tokens, "float32") * self.support, dtype), tokens + book.offsets[which, None], axis=0
        )
        embedded = ops.transpose(embedded, (0, 2, 1))
        shown = ops.cast((tokens == OTHER) | (tokens >= STATES), dtype)[:, None]
        parts = []
        if len(numeric):
            bent, straight = (ops.clip(part, -5, 5)[:, None] for part in axis_position(numbers, book, numeric))
            bumps = ops.relu(1 - ops.abs(bent - _BUMPS[:, None]) * float(0.75 / (_BUMPS[1] - _BUMPS[0])))
            parts.append((self.numbers, numeric, ops.concatenate([bent, straight, bumps], axis=1)))
        if len(textual):
            parts.append((self.text, textual, text))
        values = [
            ops.matmul(
                ops.cast(weights if columns is None else ops.take(weights, own, axis=0), dtype), ops.cast(x, dtype)
            )
            for weights, own, x in parts
        ]
        if not values:
            return embedded
        rest = len(which) - len(numeric) - len(textual)
        return embedded + shown * ops.pad(ops.concatenate(values, axis=0), [[0, rest], [0, 0], [0, 0]])


def hide(tokens: Tensor, hidden: Tensor) -> Tensor:
    """Tokens as the streams read them: a `hidden` or an invalid cell is masked."""
    return ops.where(hidden | (tokens == INVALID), MASKED, tokens)


class TwoStreamLayer(SeededLayer):
    """state + feed_forward(state + schema stream + value stream), for groups of columns that attend to each other.

    The schema stream attends with queries and keys from positional encodings, so its weights are the same for
    every row. The value stream attends with queries from the state and keys from the cells.

    No column attends to itself, so a state never sees its own cell. Each pair of columns has its own value projection
    and each column its own feed-forward weights, which learn in far fewer steps than shared ones and cost a CPU hardly
    more.
    """

    def __init__(
        self, name: str, groups: int, size: int, settings: Settings, rng: np.random.Generator, **kwargs: Any
    ) -> None:
        super().__init__(name, rng, **kwargs)
        self.groups, self.size, self.settings = groups, size, settings
        cell, width, hidden, heads = settings.cell_width, settings.width, settings.hidden, settings.heads
        weight_groups, weight_columns = self._weight_owners()
        keys, own = heads * settings.key_width, weight_groups * weight_columns
        self.others = self._attended().astype("float32")
        if settings.streams != Streams.VALUE:
            self.positions = self.normal("positions", groups * size, width, scale=0.5)
            self.position_queries_keys = self.normal("position_qk", width, 2 * keys, scale=0.1)
            pairs = (weight_groups, weight_columns, width, weight_columns, cell)
            self.schema_values = self.normal("schema_values", *pairs, scale=(cell * weight_columns) ** -0.5 * 0.5)
        if settings.streams != Streams.SCHEMA:
            self.queries = self.normal("queries", own, keys, width)
            self.keys_values = self.normal("keys_values", own, 2 * keys, cell)
            self.output_kernel = self.normal("output", own, width, keys)
        self.expand = self.normal("expand", own, hidden, width)
        self.bias = self.normal("bias", own, width, 1, scale=0.1)
        self.contract = self.normal("contract", own, width, hidden, scale=0.5 * hidden**-0.5)
        self.dropout = keras.layers.Dropout(settings.dropout, seed=int(rng.integers(1 << 30)), dtype=self.dtype_policy)

    def _weight_owners(self) -> tuple[int, int]:
        """How many groups, and columns in a group, have weights of their own."""
        return self.groups, self.size

    def _attended(self) -> np.ndarray:
        """[columns, columns]: 1 where one may attend to the other."""
        return 1 - np.eye(self.size)

    def call(self, state: Tensor, cells: Tensor, training: bool = False) -> Tensor:
        if self.settings.streams != Streams.VALUE:
            state = state + self.dropout(self._schema_stream(cells), training=training)
        if self.settings.streams != Streams.SCHEMA:
            state = state + self.dropout(self._value_stream(state, cells), training=training)
        state = self._normalised(state)
        # The bias goes in before the product: added after it, oneDNN fuses the two into a kernel 100 times slower.
        hidden = self.dropout(ops.relu(ops.matmul(self.expand, state + self.bias)), training=training)
        return self._normalised(state + ops.matmul(self.contract, hidden))

    def schema_attention(self) -> Tensor:
        """[groups, heads, columns, columns]: the share of each column's attention that goes to each other column."""
        both = ops.reshape(ops.matmul(self.positions, self.position_queries_keys), (self.groups, self.size, 2, -1))
        queries, keys = (
            ops.swapaxes(ops.reshape(part, (self.groups, self.size, self.settings.heads, -1)), 1, 2)
            for part in ops.unstack(both, axis=2)
        )
        weights = self._unnormalised(ops.matmul(queries, ops.swapaxes(keys, -1, -2)))
        weights = weights * ops.cast(self.others, weights.dtype)
        return weights / (ops.sum(weights, axis=-1, keepdims=True) + 1e-12)

    def schema_kernel(self) -> Tensor:
        """[groups, columns, width, columns, cell width]: attention times each pair's value projection."""
        return self.size * ops.mean(self.schema_attention(), axis=1)[:, :, None, :, None] * self.schema_values

    def _schema_stream(self, cells: Tensor) -> Tensor:
        groups, size, width = self.groups, self.size, self.settings.width
        kernel = ops.reshape(ops.cast(self.schema_kernel(), cells.dtype), (groups, size * width, -1))
        mixed = ops.matmul(kernel, ops.reshape(cells, (groups, size * cells.shape[1], -1)))
        return ops.reshape(mixed, (groups * size, width, -1))

    def _value_stream(self, state: Tensor, cells: Tensor) -> Tensor:
        def by_head(x: Tensor) -> Tensor:
            return ops.reshape(x, (self.groups, self.size, self.settings.heads, x.shape[1] // self.settings.heads, -1))

        # Each row's matrices are tiny, so products along the rows are quicker than a matrix product a row.
        keys, values = ops.split(by_head(ops.matmul(self.keys_values, cells))[:, None], 2, axis=4)
        queries = by_head(ops.matmul(self.queries, state))[:, :, None]
        weights = self._unnormalised(ops.sum(queries * keys, axis=4, keepdims=True))
        weights = weights * ops.cast(self.others[:, :, None, None, None], weights.dtype)
        read = ops.sum(weights * values, axis=2) / (ops.sum(weights, axis=2) + 1e-12)
        return ops.matmul(self.output_kernel, ops.reshape(read, (self.groups * self.size, self.queries.shape[1], -1)))

    def _unnormalised(self, affinity: Tensor) -> Tensor:
        return ops.exp(ops.clip(affinity * self.settings.key_width**-0.5, -20, 20))

    def _normalised(self, state: Tensor) -> Tensor:
        return state
