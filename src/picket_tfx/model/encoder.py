"""Raw values to the plain arrays that the network takes. Frames and the SavedModel go through the same ops."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import tensorflow as tf

from picket_tfx.core import cells
from picket_tfx.core.errors import InputError
from picket_tfx.model import raw, subwords
from picket_tfx.model.codebook import INVALID, MASKED, MISSING, OTHER, STATES, Codebook, Entry

_FARTHEST = 1e12
_DECADE = 3.2e8


class Encoded(NamedTuple):
    """Rows as arrays, with columns in the codebook's order.

    Attributes:
        tokens: int32 [rows, columns], each a state or a value's place in its own column's vocabulary.
        numbers: float32 [rows, numeric columns], (x - center) / scale, or 0 where there is no number.
        text: float32 [rows, text columns, subwords.WIDTH].
    """

    tokens: Any
    numbers: Any
    text: Any

    def take(self, rows: Any) -> "Encoded":
        return Encoded(*(part[rows] for part in self))


class Encoder(tf.Module):
    def __init__(self, codebook: Codebook) -> None:
        super().__init__()
        self.codebook = codebook
        worded = codebook.entries[codebook.numeric :]
        keys = [_key(entry) + word for entry in worded for word in (b"", *entry.values)]
        tokens = [token for entry in worded for token in (MISSING, *range(STATES, STATES + len(entry.values)))]
        pairs = tf.lookup.KeyValueTensorInitializer([b"", *keys], [MISSING, *tokens])
        self.vocabulary = tf.lookup.StaticHashTable(pairs, OTHER)

    def __call__(self, features: Mapping[str, raw.Feature]) -> Encoded:
        """Encode raw tensors by column name; see `raw` for their shapes."""
        columns = []
        for entry in self.codebook.entries:
            feature = features[entry.name]
            columns.append(self.column(entry, raw.numbers(feature, entry.kind) if entry.axis else raw.words(feature)))
        return self._join(columns, tf)

    def frame(self, frame: pd.DataFrame) -> Encoded:
        """Encode a frame to NumPy arrays, doing the work once for each distinct word."""
        if absent := [name for name in self.codebook.names if name not in frame.columns]:
            raise InputError(f"The rows lack columns that the model was fitted on: {cells.listed(absent)}.")
        columns = []
        for entry in self.codebook.entries:
            values, positions = raw.read(frame[entry.name], entry.kind)
            parts = (part.numpy() for part in self.column(entry, values))
            columns.append(tuple(part if positions is None else part[positions] for part in parts))
        return self._join(columns, np)

    def column(self, entry: Entry, values: tf.Tensor) -> tuple[tf.Tensor, ...]:
        """The tokens of one column's numbers or words, then its number or text vector if it has one."""
        if entry.axis:
            return _encode_numbers(entry, values)
        tokens = self.vocabulary.lookup(_key(entry) + values)
        return (tokens,) if entry.table is None else (tokens, subwords.embed(values, entry.table))

    def _join(self, columns: list[tuple[Any, ...]], xp: Any) -> Encoded:
        numeric, text = self.codebook.numeric, self.codebook.text
        tokens = xp.stack([column[0] for column in columns], axis=1)
        rows = xp.shape(tokens)[0]

        def stack(some: list[tuple[Any, ...]], *width: int) -> Any:
            return xp.stack([column[1] for column in some], axis=1) if some else xp.zeros((rows, 0, *width), "float32")

        return Encoded(tokens, stack(columns[:numeric]), stack(columns[numeric : numeric + text], subwords.WIDTH))


def _key(entry: Entry) -> bytes:
    return entry.name.encode(errors="replace") + b"\x00"


def _encode_numbers(entry: Entry, values: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    axis = entry.axis
    assert axis is not None and entry.barred is not None
    # Matched as float32, so that a value is the same token in a frame and in a tf.Example.
    spikes, single = np.append(entry.values, np.inf).astype("float32"), tf.cast(values, tf.float32)
    finite = tf.math.is_finite(single)
    place = tf.searchsorted(spikes[:-1], tf.where(finite, single, 0.0))
    tokens = tf.where(tf.gather(spikes, place) == single, STATES + place, OTHER)
    if entry.kind == "timestamp":
        # Time moves on: a moment outside the training span is no evidence, unless it is a decade or more away.
        unit = 1000.0 ** np.clip(np.log10(abs(axis.center) + 1) // 3 - 3, 0, 3)
        outside = tf.maximum(values - axis.highest, axis.lowest - values)
        tokens = tf.where((outside > 0) & (outside < _DECADE * unit), MASKED, tokens)
    for low, high in entry.barred:
        finite &= (values < low) | (values > high)
    tokens = tf.where(finite, tokens, tf.where(tf.math.is_nan(values), MISSING, INVALID))
    scaled = tf.cast(tf.clip_by_value((values - axis.center) / axis.scale, -_FARTHEST, _FARTHEST), tf.float32)
    return tokens, tf.where(finite, scaled, 0.0)
