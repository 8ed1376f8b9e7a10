"""Each feature's distribution in one batch against another, from TFDV statistics.

Breck et al., "Data Validation for Machine Learning" (2019), section 4.
"""

import dataclasses
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import tensorflow_data_validation as tfdv
from tensorflow_metadata.proto.v0 import schema_pb2, statistics_pb2
from tfx_bsl.public.proto import slicing_spec_pb2

from picket_tfx.checks.distances import Distance, DistanceRecord, Histograms
from picket_tfx.checks.feature_statistics import Feature
from picket_tfx.checks.histograms import align
from picket_tfx.checks.schema import Statistics, feature_name, whole_batch
from picket_tfx.core.errors import InputError
from picket_tfx.findings.anomaly import Anomaly, Check
from picket_tfx.formats.anomalies import from_proto
from picket_tfx.formats.records.schema import SERVING, absent_in, is_retired

_PERCENTILES = 100
_SERVED_MARKS = ("1", "true", "yes")
_COUNT_COMPARATORS = {
    "COMPARATOR_NORMALIZED_ABSOLUTE_DIFFERENCE_HIGH",
    "COMPARATOR_LOW_NUM_EXAMPLES",
    "COMPARATOR_HIGH_NUM_EXAMPLES",
}


@dataclass(frozen=True)
class Thresholds:
    """How far a feature may move when the Schema gives it no comparator.

    Attributes:
        l_infinity: the largest change in any one value's share, 0 to 1.
        d1: the sum of all changes in share, 0 to 2. It sees many small changes, such as a change of letter case.
    """

    l_infinity: float = 0.05
    d1: float = 0.2

    def __post_init__(self) -> None:
        for name, most in (("l_infinity", 1), ("d1", 2)):
            if not 0 <= getattr(self, name) <= most:
                raise InputError(f"{name} must be between 0 and {most}, got {getattr(self, name)}")


@dataclass(frozen=True)
class Comparison:
    """The anomalies, and for every compared feature its bins, counts, distances, culprit and thresholds."""

    anomalies: list[Anomaly]
    distances: dict[str, DistanceRecord]


@dataclass(frozen=True)
class _Sides:
    """The check that compares two batches, and how its messages name each."""

    check: Check
    baseline: str
    current: str


_TRAINING_AND_SERVING = _Sides(Check.SKEW, "in training", "in serving")
_SCORED_AND_SERVED = _Sides(Check.SKEW, "among scored rows", "among served rows")
_SPANS = _Sides(Check.DRIFT, "in the earlier span", "now")


def stats_options(served_column: str = "") -> tfdv.StatsOptions:
    """Options for StatisticsGen: percentiles in place of deciles, and slices by the column that marks served rows."""
    slices = slicing_spec_pb2.SlicingConfig(slicing_specs=[slicing_spec_pb2.SlicingSpec(feature_keys=[served_column])])
    return tfdv.StatsOptions(
        num_quantiles_histogram_buckets=_PERCENTILES, slicing_config=slices if served_column else None
    )


def compare_batches(
    baseline: Statistics,
    current: Statistics,
    schema: schema_pb2.Schema,
    check: Check | Literal["skew", "drift"] = Check.SKEW,
    *,
    thresholds: Thresholds | None = None,
    exclude: Collection[str] = (),
) -> Comparison:
    """Serving against training ("skew"), or a span against an earlier one ("drift").

    A feature's `skew_comparator` or `drift_comparator`, whichever `check` names, replaces `thresholds`.
    """
    skipped = {*exclude, *(absent_in(schema, SERVING) if check == Check.SKEW else ())}
    sides = _TRAINING_AND_SERVING if check == Check.SKEW else _SPANS
    found = _compare(whole_batch(baseline), whole_batch(current), schema, sides, thresholds, skipped)
    # Comparators on raw counts have no sampling error to allow for, so TFDV's verdict stands.
    if not (baseline.datasets and current.datasets):
        return found
    if check == Check.SKEW:
        stock = tfdv.validate_statistics(baseline, schema, serving_statistics=current)
    else:
        stock = tfdv.validate_statistics(current, schema, previous_statistics=baseline)
    for anomaly in from_proto(stock):
        if anomaly.details.get("type") in _COUNT_COMPARATORS and anomaly.column not in skipped:
            found.anomalies.append(dataclasses.replace(anomaly, check=sides.check))
    return found


def compare_served(
    scored: Statistics,
    schema: schema_pb2.Schema,
    served_column: str,
    *,
    thresholds: Thresholds | None = None,
    exclude: Collection[str] = (),
) -> Comparison:
    """Scoring/serving skew: the rows whose `served_column` is 1, true or yes, against all the scored rows."""
    everything = whole_batch(scored)
    slices = [dataset for dataset in scored.datasets if dataset.name.startswith(f"{served_column}_")]
    if everything.num_examples and not slices:
        raise InputError(f"the statistics have no slices by {served_column!r}: compute them with stats_options()")
    served = [each for each in slices if each.name.removeprefix(f"{served_column}_").lower() in _SERVED_MARKS]
    if not served:
        return Comparison([Anomaly(Check.SKEW, served_column, f"No row has {served_column} = 1, true or yes.")], {})
    skipped = {*exclude, served_column, *absent_in(schema, SERVING)}
    most = max(served, key=lambda dataset: dataset.num_examples)
    return _compare(everything, most, schema, _SCORED_AND_SERVED, thresholds, skipped)


def _compare(
    baseline: statistics_pb2.DatasetFeatureStatistics,
    current: statistics_pb2.DatasetFeatureStatistics,
    schema: schema_pb2.Schema,
    sides: _Sides,
    thresholds: Thresholds | None,
    skipped: set[str],
) -> Comparison:
    if not (baseline.num_examples and current.num_examples):
        side = sides.current if baseline.num_examples else sides.baseline
        return Comparison([Anomaly(sides.check, "", f"There are no rows {side}, so nothing was compared.")], {})
    before, after = ({feature_name(feature): feature for feature in side.features} for side in (baseline, current))
    comparators = {feature.name: getattr(feature, f"{sides.check}_comparator") for feature in schema.feature}
    skipped = skipped | {feature.name for feature in schema.feature if is_retired(feature)}
    found = Comparison([], {})
    for name in sorted(before.keys() - skipped):
        counts = align(Feature(before[name], baseline.num_examples), Feature(after.get(name), current.num_examples))
        limits = _limits(comparators.get(name)) or dataclasses.asdict(thresholds or Thresholds())
        found.distances[name] = counts.record(limits)
        if counts.breached(limits):
            found.anomalies.append(
                Anomaly(sides.check, name, _message(name, counts, sides), details=found.distances[name])
            )
    return found


def _limits(comparator: schema_pb2.FeatureComparator | None) -> dict[str, float]:
    fields = {Distance.L_INFINITY: "infinity_norm", Distance.JENSEN_SHANNON: "jensen_shannon_divergence"}
    return {
        name: getattr(comparator, field).threshold
        for name, field in fields.items()
        if comparator is not None and comparator.HasField(field)
    }


def _message(name: str, counts: Histograms, sides: _Sides) -> str:
    before, after = counts.baseline_shares[counts.culprit], counts.current_shares[counts.culprit]
    return (
        f"{name} = {counts.bins[counts.culprit]} has a share of {before:.1%} {sides.baseline} "
        f"and {after:.1%} {sides.current} "
        f"(L-infinity {counts.distance(Distance.L_INFINITY):.3g}, d1 {counts.distance(Distance.D1):.3g})."
    )
