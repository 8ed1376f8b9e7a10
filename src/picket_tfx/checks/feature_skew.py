"""Features that differ between the training and the serving copy of one row, found by TFDV's key join."""

from collections.abc import Collection, Iterable
from typing import NamedTuple, TypedDict, override

import apache_beam as beam
import numpy as np
import tensorflow as tf
from tensorflow_data_validation.skew import feature_skew_detector as detector
from tensorflow_data_validation.skew.protos import feature_skew_results_pb2 as results_pb2

from picket_tfx.findings.anomaly import Anomaly, Check
from picket_tfx.table.cells import show

_SAMPLED_PAIRS = 500
_PAIRS_PER_FEATURE = 3
_INT64_LIMIT = 2**63


class JoinCounts(TypedDict):
    """How many rows were `joined`, how many could not be, and by feature in how many it is `differing`."""

    joined: int
    repeated_keys: int
    rows_without_key: int
    differing: dict[str, int]


class Pair(TypedDict):
    """One row's two values of a feature."""

    key: str
    training: str
    serving: str


class FeatureSkew(NamedTuple):
    anomalies: list[Anomaly]
    measurements: JoinCounts


class FindFeatureSkew(beam.PTransform):
    """(training, serving) serialized Examples -> one FeatureSkew.

    Args:
        key: the feature that names a row on both sides. Keys that repeat on a side are counted, and not compared.
        exclude: features that may differ, such as the label.
        tolerance: the share of joined rows in which a feature may differ.
        float_digits: decimals to which floats are rounded first.
    """

    def __init__(
        self, key: str, exclude: Collection[str] = (), tolerance: float = 0.0, float_digits: int | None = None
    ) -> None:
        super().__init__()
        self._key, self._exclude, self._tolerance, self._float_digits = key, list(exclude), tolerance, float_digits

    @override
    def expand(self, sides: tuple[beam.PCollection, beam.PCollection]) -> beam.PCollection:
        training, serving = (
            side | f"Parse{name}" >> beam.Map(_parse, self._float_digits)
            for name, side in zip(("Training", "Serving"), sides, strict=True)
        )
        found = (training, serving) | "Join" >> detector.DetectFeatureSkewImpl(
            [self._key], self._exclude, sample_size=_SAMPLED_PAIRS
        )
        features, pairs = (
            beam.pvalue.AsList(found[name]) for name in (detector.SKEW_RESULTS_KEY, detector.SKEW_PAIRS_KEY)
        )
        return found[detector.MATCH_STATS_KEY] | "Judge" >> beam.Map(
            _judge, features, pairs, self._key, self._tolerance
        )


def _parse(record: bytes, float_digits: int | None) -> tf.train.Example:
    """TFDV compares bytes, so spell equal values alike: every gap as an absent feature, and 3.0 as 3."""
    example = tf.train.Example.FromString(record)
    features = example.features.feature
    for name in list(features):
        values = _values(features[name])
        if all(value == b"" or value != value for value in values):
            del features[name]
        elif features[name].HasField("float_list"):
            numbers = list(features[name].float_list.value)
            if float_digits is not None:
                numbers = [round(number, float_digits) for number in numbers]
            if all(number.is_integer() and abs(number) < _INT64_LIMIT for number in numbers):
                features[name].int64_list.value[:] = map(int, numbers)
            else:
                features[name].float_list.value[:] = numbers
    return example


def _values(feature: tf.train.Feature) -> list[bytes | float]:
    return [*feature.bytes_list.value, *feature.int64_list.value, *feature.float_list.value]


def _text(example: tf.train.Example, name: str) -> str:
    if name not in example.features.feature:
        return "(missing)"
    feature = example.features.feature[name]
    words = [value.decode(errors="replace") for value in feature.bytes_list.value]
    return show(
        ", ".join([*words, *map(show, feature.int64_list.value), *map(show, map(np.float32, feature.float_list.value))])
    )


def _judge(
    match: results_pb2.MatchStats,
    features: Iterable[results_pb2.FeatureSkew],
    pairs: Iterable[results_pb2.SkewPair],
    key: str,
    tolerance: float,
) -> FeatureSkew:
    features = sorted(features, key=lambda feature: feature.feature_name)
    joined = match.identifiers_count - match.ids_missing_in_base_count - match.ids_missing_in_test_count
    measurements: JoinCounts = {
        "joined": joined,
        "repeated_keys": match.duplicate_id_count,
        "rows_without_key": match.base_missing_id_count + match.test_missing_id_count,
        "differing": {feature.feature_name: feature.diff_count for feature in features},
    }
    anomalies = [
        Anomaly(Check.FEATURE_SKEW, key, f"No {side} row has the key {key}, so no rows could be compared.")
        for side, count in (("training", match.base_with_id_count), ("serving", match.test_with_id_count))
        if not count
    ]
    for feature in features:
        if feature.diff_count > tolerance * joined:
            name, shown = feature.feature_name, _pairs(pairs, key, feature.feature_name)
            instance = "".join(
                f", such as {key} = {pair['key']}: {pair['training']} in training, {pair['serving']} in serving"
                for pair in shown[:1]
            )
            message = f"{name} differs in {feature.diff_count:,} of the {joined:,} rows found on both sides{instance}."
            details = {"joined": joined, "differing": feature.diff_count, "pairs": shown}
            anomalies.append(Anomaly(Check.FEATURE_SKEW, name, message, details=details))
    return FeatureSkew(anomalies, measurements)


def _pairs(pairs: Iterable[results_pb2.SkewPair], key: str, name: str) -> list[Pair]:
    shown: list[Pair] = []
    for pair in pairs:
        if name in (*pair.mismatched_features, *pair.base_only_features, *pair.test_only_features):
            training, serving = map(tf.train.Example.FromString, (pair.base, pair.test))
            shown.append(
                {"key": _text(training, key), "training": _text(training, name), "serving": _text(serving, name)}
            )
    return sorted(shown, key=lambda pair: pair["key"])[:_PAIRS_PER_FEATURE]
