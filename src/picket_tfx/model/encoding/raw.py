"""A raw feature as numbers or as words, in TensorFlow ops, so that training and the SavedModel share them.

A feature is a tensor of shape [rows], or a ragged one of shape [rows, None], of strings or of any numeric type.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import tensorflow as tf

from picket_tfx.core import limits
from picket_tfx.core.errors import InputError
from picket_tfx.table import cells, frames, spellings
from picket_tfx.table.spec import ColumnSpec, Kind, TableSpec

type Feature = tf.Tensor | tf.RaggedTensor
_LONGEST_WORDS = 256  # Characters of a cell that the model reads.


def numbers(feature: Feature, spec: ColumnSpec) -> tf.Tensor:
    """`ColumnSpec.numbers` in ops. Float64 [rows]: NaN where missing, infinity for a stray word; a list's mean."""
    if isinstance(feature, tf.RaggedTensor):
        return tf.reduce_mean(feature.with_values(numbers(feature.values, spec)), axis=1)
    if feature.dtype != tf.string:
        return tf.cast(feature, tf.float64)
    text = tf.strings.strip(feature)
    values = tf.where(tf.strings.regex_full_match(text, spellings.GAP), np.float64("nan"), np.float64("inf"))
    if spec.kind == Kind.TIMESTAMP:
        values = _ticks(text, spec, otherwise=values)
    bare = _rewritten(text, spec.spelling.number_rewrites)
    fits = tf.strings.regex_full_match(text, spec.spelling.number_pattern)
    fits &= tf.strings.regex_full_match(bare, spellings.PLAIN_NUMBER)
    return tf.where(fits, tf.strings.to_number(tf.where(fits, bare, "0"), tf.float64), values)


def _ticks(text: tf.Tensor, spec: ColumnSpec, otherwise: tf.Tensor) -> tf.Tensor:
    bare = _rewritten(text, spec.spelling.time_rewrites)
    fits = tf.strings.regex_full_match(bare, spellings.PLAIN_TIME)
    fields = tf.strings.split(
        tf.strings.regex_replace(tf.where(fits, bare, spellings.EPOCH_AS_PLAIN_TIME), ";", ""), " "
    )
    fields = tf.reshape(tf.strings.to_number(fields.values, tf.float64), [-1, spellings.TIME_FIELDS])
    seconds, exists = spellings.epoch_seconds(*tf.unstack(fields, axis=1))
    return tf.where(fits & exists, seconds * spec.ticks_per_second, otherwise)


def _rewritten(text: tf.Tensor, rewrites: list[spellings.Rewrite]) -> tf.Tensor:
    for pattern, replacement in rewrites:
        text = tf.strings.regex_replace(text, pattern, replacement)
    return text


def words(feature: Feature) -> tf.Tensor:
    """String [rows]: "" where missing. 3, 3.0 and "3" are one word, and a list is joined by spaces."""
    if isinstance(feature, tf.RaggedTensor):
        return words(tf.strings.reduce_join(feature.with_values(words(feature.values)), axis=1, separator=" "))
    if feature.dtype == tf.string:
        valid = tf.strings.unicode_transcode(tf.strings.substr(feature, 0, 4 * _LONGEST_WORDS), "UTF-8", "UTF-8")
        return tf.strings.substr(valid, 0, _LONGEST_WORDS, unit="UTF8_CHAR")
    if not feature.dtype.is_floating:
        return tf.strings.as_string(tf.cast(feature, tf.int64))
    whole = (feature == tf.round(feature)) & (tf.abs(feature) < 2.0**62)
    as_whole = tf.strings.as_string(tf.cast(tf.where(whole, feature, tf.zeros_like(feature)), tf.int64))
    # Through float32, as a tf.Example would store it.
    text = tf.where(whole, as_whole, tf.strings.as_string(tf.cast(feature, tf.float32), shortest=True))
    return tf.where(tf.math.is_nan(feature), "", text)


class Words(NamedTuple):
    """A column's distinct words, as bytes, and each row's position among them."""

    distinct: np.ndarray
    positions: np.ndarray

    def per_row(self) -> np.ndarray:
        return self.distinct[self.positions]


def read_words(column: pd.Series) -> Words:
    """A frame's column through `words`, each distinct value once."""
    column = frames.plain(column)
    values, lengths = cells.flatten(column)
    if lengths is not None:
        flat = tf.constant(read_words(values).per_row(), tf.string)
        return Words(words(tf.RaggedTensor.from_row_lengths(flat, lengths)).numpy(), np.arange(len(column)))
    if column.dtype.kind in "mM":
        column = pd.Series(ColumnSpec("", Kind.TIMESTAMP).numbers(column))
    positions, distinct = pd.factorize(column.to_numpy() if column.dtype == object else column)
    distinct = np.append(np.asarray(distinct, object), "")
    positions[positions < 0] = len(distinct) - 1
    # An integer is its own text, however long; any other number is spelled as a tf.Example's would be.
    is_number = np.array([type(value) not in (str, int) and cells.is_number(value) for value in distinct])
    text = ["" if number else cells.as_text(value) for value, number in zip(distinct, is_number, strict=True)]
    if (longest := max(map(len, text))) > limits.MAX_CELL_LENGTH:
        raise InputError(
            f"Column {column.name!r} has a cell of {longest:,} characters; the limit is {limits.MAX_CELL_LENGTH:,}."
        )
    converted = words(tf.constant([cell.encode(errors="replace") for cell in text]))
    if is_number.any():
        converted = tf.where(is_number, words(tf.constant(np.where(is_number, distinct, 0).astype(float))), converted)
    return Words(converted.numpy(), positions)


def fingerprints(frame: pd.DataFrame, spec: TableSpec) -> np.ndarray:
    """A uint64 hash of each row's features, the same before and after a tf.Example has held them."""
    total = np.zeros(len(frame), "uint64")
    for name, column in sorted(spec.features.items()):
        if column.kind.is_measure:
            values = column.numbers(frame[name])
            bits = tf.bitcast(tf.cast(np.where(np.isnan(values), np.inf, values), tf.float32), tf.int32)
            hashes = pd.util.hash_array(bits.numpy())
        else:
            distinct, positions = read_words(frame[name])
            buckets = tf.strings.to_hash_bucket_fast(tf.constant(distinct, tf.string), 2**63 - 1)
            hashes = pd.util.hash_array(buckets.numpy())[positions]
        total = total * np.uint64(1_000_003) + hashes
    return total
