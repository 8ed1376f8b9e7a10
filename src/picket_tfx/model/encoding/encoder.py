"""Raw values to the plain arrays that the network takes. Frames and the SavedModel go through the same ops."""

from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import tensorflow as tf

from picket_tfx.model.encoding import raw, subwords
from picket_tfx.model.encoding.axis import Axis
from picket_tfx.model.encoding.codebook import INVALID, MASKED, MISSING, OTHER, STATES, Codebook, Entry
from picket_tfx.table.frames import require_columns
from picket_tfx.table.spec import Kind

type Tensor = Any  # An array of NumPy, or a tensor of any of Keras's backends.

_FARTHEST = 1e12
_DECADE = 3.2e8
_BLOCK_CELLS = 1 << 18


class Encoded(NamedTuple):
    """Rows as arrays, with columns in the codebook's order.

    Attributes:
        tokens: int32 [rows, columns], each a state or a value's place in its own column's vocabulary.
        numbers: float32 [rows, numeric columns], (x - center) / scale, or 0 where there is no number.
        text: float32 [rows, text columns, subwords.WIDTH].
    """

    tokens: Tensor
    numbers: Tensor
    text: Tensor

    def take(self, rows: np.ndarray | slice) -> "Encoded":
        return Encoded(*(part[rows] for part in self))


class EncodedNumbers(NamedTuple):
    """Some numeric columns, as in `Encoded` but [columns, rows]."""

    tokens: Tensor
    scaled: Tensor


class EncodedWords(NamedTuple):
    """One column's tokens [rows], and its vectors [rows, subwords.WIDTH] if it holds text."""

    tokens: Tensor
    vectors: Tensor | None


class Encoder(tf.Module):
    def __init__(self, codebook: Codebook) -> None:
        super().__init__()
        self.codebook = codebook
        worded = codebook.entries[codebook.numeric :]
        keys = [_key(entry) + word for entry in worded for word in (b"", *entry.values)]
        tokens = [token for entry in worded for token in (MISSING, *range(STATES, STATES + len(entry.values)))]
        pairs = tf.lookup.KeyValueTensorInitializer([b"", *keys], [MISSING, *tokens])
        self.vocabulary = tf.lookup.StaticHashTable(pairs, OTHER)
        self._tables = {entry.name: subwords.as_tensor(entry.table) for entry in worded if entry.table is not None}

    def __call__(self, features: Mapping[str, raw.Feature]) -> Encoded:
        """Encode raw tensors by column name; see `raw` for their shapes."""
        entries, numeric = self.codebook.entries, self.codebook.numeric
        values = [raw.numbers(features[entry.name], entry.spec) for entry in entries[:numeric]]
        numbers = [self.numbers(slice(numeric), tf.stack(values))] if values else []
        return _join(numbers, [self.words(entry, raw.words(features[entry.name])) for entry in entries[numeric:]], tf)

    def frame(self, frame: pd.DataFrame) -> Encoded:
        """Encode a frame to NumPy arrays, doing the work once for each distinct word."""
        require_columns(frame, self.codebook.names)
        entries, numeric = self.codebook.entries, self.codebook.numeric
        numbers, words, width = [], [], max(1, _BLOCK_CELLS // max(1, len(frame)))
        for some in (slice(start, min(start + width, numeric)) for start in range(0, numeric, width)):
            values = np.stack([entry.spec.numbers(frame[entry.name]) for entry in entries[some]])
            numbers.append(EncodedNumbers(*(part.numpy() for part in self.numbers(some, tf.constant(values)))))
        for entry in entries[numeric:]:
            distinct, positions = raw.read_words(frame[entry.name])
            tokens, vectors = self.words(entry, tf.constant(distinct, tf.string))
            words.append(
                EncodedWords(tokens.numpy()[positions], None if vectors is None else vectors.numpy()[positions])
            )
        return Encoded(*map(np.ascontiguousarray, _join(numbers, words, np)))

    def numbers(self, columns: slice, values: tf.Tensor) -> EncodedNumbers:
        """From some numeric columns' float64 `values` [columns, rows]."""
        entries = self.codebook.entries[columns]
        axes = Axis._make(np.asarray(field)[columns, None] for field in self.codebook.axes)
        # Matched as float32, so that a value is the same token in a frame and in a tf.Example.
        spikes = stacked([np.append(entry.values, np.inf) for entry in entries], np.inf).astype("float32")
        single = tf.cast(values, tf.float32)
        finite = tf.math.is_finite(single)
        place = tf.searchsorted(spikes, tf.where(finite, single, 0.0))
        found = tf.gather(spikes.ravel(), place + np.arange(0, spikes.size, spikes.shape[1], dtype="int32")[:, None])
        tokens = tf.where(tf.equal(found, single), STATES + place, OTHER)
        if (dated := np.array([[entry.kind == Kind.TIMESTAMP] for entry in entries])).any():
            # Time moves on: a moment outside the training span is no evidence, unless it is a decade or more away.
            unit = np.array([[entry.spec.ticks_per_second] for entry in entries])
            outside = tf.maximum(values - axes.highest, axes.lowest - values)
            tokens = tf.where((outside > 0) & (outside < _DECADE * unit * dated), MASKED, tokens)
        barred = [np.empty((0, 2)) if entry.barred is None else entry.barred for entry in entries]
        for low, high in stacked(barred, np.inf).transpose(1, 2, 0)[..., None]:
            finite &= (values < low) | (values > high)
        tokens = tf.where(finite, tokens, tf.where(tf.math.is_nan(single), MISSING, INVALID))
        scaled = tf.clip_by_value(tf.cast((values - axes.center) / axes.scale, tf.float32), -_FARTHEST, _FARTHEST)
        return EncodedNumbers(tokens, tf.where(finite, scaled, 0.0))

    def words(self, entry: Entry, values: tf.Tensor) -> EncodedWords:
        tokens = self.vocabulary.lookup(tf.strings.join([_key(entry), values]))
        return EncodedWords(tokens, None if entry.table is None else subwords.embed(values, self._tables[entry.name]))


def stacked(arrays: Sequence[np.ndarray], blank: float) -> np.ndarray:
    """Arrays of different lengths as one, each padded with `blank`."""
    block = np.full((len(arrays), max(map(len, arrays)), *arrays[0].shape[1:]), blank)
    for line, own in zip(block, arrays, strict=True):
        line[: len(own)] = own
    return block


def _join(numbers: Sequence[EncodedNumbers], words: Sequence[EncodedWords], xp: ModuleType) -> Encoded:
    """With NumPy or TensorFlow as `xp`."""
    concatenate = np.concatenate if xp is np else tf.concat
    tokens = [block.tokens for block in numbers] + ([xp.stack([column.tokens for column in words])] if words else [])
    rows, text = xp.shape(tokens[0])[1], [column.vectors for column in words if column.vectors is not None]
    return Encoded(
        xp.transpose(concatenate(tokens, 0)),
        xp.transpose(concatenate([block.scaled for block in numbers], 0))
        if numbers
        else xp.zeros((rows, 0), "float32"),
        xp.stack(text, axis=1) if text else xp.zeros((rows, 0, subwords.WIDTH), "float32"),
    )


def _key(entry: Entry) -> bytes:
    return entry.name.encode(errors="replace") + b"\x00"
