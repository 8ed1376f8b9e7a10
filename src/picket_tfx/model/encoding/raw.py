"""A raw feature as numbers or as words, in TensorFlow ops, so that training and the SavedModel share them.

A feature is a tensor of shape [rows], or a ragged one of shape [rows, None], of strings or of any numeric type.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import tensorflow as tf

from picket_tfx.core import limits
from picket_tfx.core.errors import InputError
from picket_tfx.table import cells
from picket_tfx.table.inference import ISO_TIME, Kind

type Feature = tf.Tensor | tf.RaggedTensor
_NUMBER = r"[+-]?(\d{1,20}\.?\d{0,30}|\.\d{1,30})([eE][+-]?\d{1,2})?"
_NO_NUMBER = r"(?i)(|na|n/a|nan|null|none|\?)"
_LONGEST_WORDS = 256  # Characters of a cell that the model reads.


def numbers(feature: Feature, kind: Kind) -> tf.Tensor:
    """Float64 [rows]: NaN where missing, infinity where not a number. A list gives its mean."""
    if isinstance(feature, tf.RaggedTensor):
        return tf.reduce_mean(feature.with_values(numbers(feature.values, kind)), axis=1)
    if feature.dtype != tf.string:
        return tf.cast(feature, tf.float64)
    text = tf.strings.strip(feature)
    fits = tf.strings.regex_full_match(text, _NUMBER)
    unread = tf.where(tf.strings.regex_full_match(text, _NO_NUMBER), np.float64("nan"), np.float64("inf"))
    values = tf.where(fits, tf.strings.to_number(tf.where(fits, text, "0"), tf.float64), unread)
    return _seconds(text, values) if kind == "timestamp" else values


def _seconds(text: tf.Tensor, otherwise: tf.Tensor) -> tf.Tensor:
    """Seconds since 1970 of ISO 8601 times."""
    fits = tf.strings.regex_full_match(text, ISO_TIME)
    fields = tf.strings.regex_replace(tf.where(fits, text, "1970-01-01"), ISO_TIME, r"\1 \2 \3 0\4 0\5 0\6 \7.0 0\8")
    parts = tf.reshape(tf.strings.to_number(tf.strings.split(fields, " ").values, tf.float64), [-1, 8])
    year, month, day, hour, minute, second, zone_hours, zone_minutes = tf.unstack(parts, axis=1)
    # Counting years from March puts the leap day last.
    year -= tf.cast(month < 3, tf.float64)
    days = 365 * year + year // 4 - year // 100 + year // 400 + (153 * ((month + 9) % 12) + 2) // 5 + day - 719469
    zone = 60 * zone_hours + tf.where(zone_hours < 0, -zone_minutes, zone_minutes)
    return tf.where(fits, 86400 * days + 3600 * hour + 60 * (minute - zone) + second, otherwise)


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


def read(column: pd.Series, kind: Kind) -> tuple[np.ndarray, np.ndarray | None]:
    """A frame's column through `numbers` or `words`, each distinct value once.

    Returns:
        The values, and each row's position among them; None for that when they are already a value a row.
    """
    convert = (lambda feature: numbers(feature, kind)) if kind in ("numeric", "timestamp") else words
    values, lengths = cells.flatten(column)
    if lengths is not None:
        flat, positions = read(values, kind)
        flat = tf.constant(per_row(flat, positions), tf.string if convert is words else tf.float64)
        return convert(tf.RaggedTensor.from_row_lengths(flat, lengths)).numpy(), None
    if column.dtype.kind in "mM":
        zero = pd.Timedelta(0) if column.dtype.kind == "m" else pd.Timestamp(0, tz=column.dt.tz)
        column = (column - zero).dt.total_seconds()
    if column.dtype.kind in "biuf" and convert is not words:
        return column.to_numpy(float, na_value=np.nan), None
    positions, distinct = pd.factorize(column.to_numpy() if column.dtype == object else column)
    distinct = np.append(np.asarray(distinct, object), "")
    positions[positions < 0] = len(distinct) - 1
    is_number = np.array([type(value) is not str and cells.is_number(value) for value in distinct])
    text = ["" if number else cells.as_text(value) for value, number in zip(distinct, is_number, strict=True)]
    if (longest := max(map(len, text))) > limits.MAX_CELL_LENGTH:
        raise InputError(
            f"Column {column.name!r} has a cell of {longest:,} characters; the limit is {limits.MAX_CELL_LENGTH:,}."
        )
    converted = convert(tf.constant([cell.encode(errors="replace") for cell in text]))
    if is_number.any():
        exact = np.int64 if column.dtype.kind == "i" else np.float64
        converted = tf.where(is_number, convert(tf.constant(np.where(is_number, distinct, 0).astype(exact))), converted)
    return converted.numpy(), positions


def per_row(values: np.ndarray, positions: np.ndarray | None) -> np.ndarray:
    return values if positions is None else values[positions]


def fingerprints(frame: pd.DataFrame, kinds: Mapping[str, Kind]) -> np.ndarray:
    """A uint64 hash of each row's modelled cells, the same before and after a tf.Example has held them."""
    total = np.zeros(len(frame), "uint64")
    for name in sorted(kinds):
        values, positions = read(frame[name], kinds[name])
        if values.dtype == object:
            hashes = tf.strings.to_hash_bucket_fast(tf.constant(values, tf.string), 2**63 - 1)
        else:
            hashes = tf.bitcast(tf.cast(np.where(np.isnan(values), np.inf, values), tf.float32), tf.int32)
        total = total * np.uint64(1_000_003) + per_row(pd.util.hash_array(hashes.numpy()), positions)
    return total
