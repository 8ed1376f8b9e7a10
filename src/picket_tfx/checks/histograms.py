"""One feature's TFDV statistics from two batches, counted on shared bins."""

import itertools
from collections import Counter
from typing import Any

import numpy as np
from tensorflow_metadata.proto.v0 import statistics_pb2

from picket_tfx.checks.distances import Histograms
from picket_tfx.table.cells import show

MISSING = "(missing)"
OTHER = "(other values)"
_MAX_VALUES = 200
_MIN_VALUE_COUNT = 10
_MIN_POINT_SHARE = 0.01

Bins = list[tuple[str, float, float]]


class Feature:
    """What a batch's statistics say about one feature. Absent, empty and NaN all count as missing."""

    def __init__(self, stats: statistics_pb2.FeatureNameStatistics | None, rows: int) -> None:
        self.kind = stats.WhichOneof("stats") if stats else None
        self.stats: Any = getattr(stats, self.kind) if self.kind else statistics_pb2.BytesStatistics()
        common = self.stats.common_stats
        self.present = common.tot_num_values
        self.missing = max(0, rows - (common.num_non_missing if common.max_num_values > 1 else self.present))
        self.values: Counter[str] = Counter()
        blank = 0
        if self.kind == "string_stats":
            self.values.update({bucket.label: bucket.sample_count for bucket in self.stats.rank_histogram.buckets})
            blank = self.values.pop("", 0)
        elif self.kind == "num_stats" and self.stats.histograms:
            blank = self.stats.histograms[0].num_nan
        self.present -= blank
        self.missing += blank

    @property
    def truncated(self) -> bool:
        """Whether TFDV listed only the most frequent values. The counts of rare ones are then estimates, or absent."""
        return self.kind == "string_stats" and self.stats.unique > len(self.stats.rank_histogram.buckets)

    def abounds(self, value: str) -> bool:
        return self.values[value] >= max(_MIN_VALUE_COUNT / 2, 0.05 * self.present)


def align(baseline: Feature, current: Feature) -> Histograms:
    """Strings are counted by value. Numbers are cut at the baseline's deciles, with a bin for each frequent value."""
    kinds = {side.kind for side in (baseline, current) if side.present}
    if kinds == {"string_stats"}:
        bins = _by_value(baseline, current)
    elif kinds == {"num_stats"} and baseline.present and current.present:
        bins = _by_range(_Quantiles(baseline), _Quantiles(current))
    elif len(kinds) == 2:
        names = ["(numbers)" if side.kind == "num_stats" else "(text)" for side in (baseline, current)]
        bins = [(names[0], baseline.present, 0), (names[1], 0, current.present)]
    else:
        bins = [("(present)", baseline.present, current.present)]
    bins.append((MISSING, baseline.missing, current.missing))
    labels, before, after = zip(*(entry for entry in bins if round(entry[1]) or round(entry[2])), strict=True)
    return Histograms(list(labels), np.rint(before).astype(np.int64), np.rint(after).astype(np.int64))


def _by_value(baseline: Feature, current: Feature) -> Bins:
    # Choosing by the two counts together favours neither side. Keys and free text fall into one bin.
    pooled = sorted((baseline.values + current.values).items(), key=lambda item: (-item[1], item[0]))
    least = float(_MIN_VALUE_COUNT)
    if baseline.truncated or current.truncated:
        least = max(least, _MIN_POINT_SHARE * (baseline.present + current.present))
    values = [
        value
        for rank, (value, count) in enumerate(pooled)
        if (rank < _MAX_VALUES and count >= least) or baseline.abounds(value) or current.abounds(value)
    ]
    before, after = ([side.values[value] for value in values] for side in (baseline, current))
    rest = (OTHER, max(0, baseline.present - sum(before)), max(0, current.present - sum(after)))
    return [*zip(map(show, values), before, after, strict=True), rest]


class _Quantiles:
    """The share of values at or below each quantile, and from that, bounds on the share at or below any number."""

    def __init__(self, feature: Feature) -> None:
        stats, self.size = feature.stats, feature.present
        buckets = next(each for each in stats.histograms if each.type == statistics_pb2.Histogram.QUANTILES).buckets
        self.edges = np.array([buckets[0].low_value, *(bucket.high_value for bucket in buckets)])
        # TFDV spreads a count evenly over buckets that end at one value, so only the last of them ends on a true sum.
        sums = np.cumsum([0, *(bucket.sample_count for bucket in buckets)])
        self.reached = np.concatenate([[0], sums / sums[-1]])
        self.zeros = stats.num_zeros / self.size if stats.min == 0 else 0.0

    def bounds(self, cuts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        passed = np.searchsorted(self.edges, cuts, side="right")
        low = np.maximum(self.reached[passed], self.zeros * (cuts >= 0))
        on_edge = np.isin(cuts, self.edges[1:]) | ((cuts == 0) & (self.zeros > 0))
        return low, np.where(on_edge, low, np.clip(passed / (len(self.edges) - 1), low, 1))

    def frequent(self) -> np.ndarray:
        values, repeats = np.unique(self.edges, return_counts=True)
        share = np.where(values == 0, self.zeros, 0).clip(min=(repeats - 1) / (len(self.edges) - 1))
        return values[(share >= _MIN_POINT_SHARE) & (share * self.size >= _MIN_VALUE_COUNT)]


def _by_range(baseline: _Quantiles, current: _Quantiles) -> Bins:
    points = np.union1d(baseline.frequent(), current.frequent())
    deciles = baseline.edges[np.linspace(0, len(baseline.edges) - 1, 11).astype(int)]
    below = {np.nextafter(value, -np.inf): value for value in [deciles[0], *points]}
    cuts = np.unique([*deciles[1:], *points, *below])
    # Between its quantiles a side's share is only bounded, and interpolating would invent differences. Moving the gap
    # between the two sides only when the bounds force it gives the smallest d1 that the statistics allow.
    (low, high), (other_low, other_high) = baseline.bounds(cuts), current.bounds(cuts)
    gaps = [0.0]
    for least, most in zip(other_low - high, other_high - low, strict=True):
        gaps.append(min(max(gaps[-1], least), most))
    reached = np.maximum(low, other_low - gaps[1:])
    before = np.diff(reached, prepend=0, append=1) * baseline.size
    after = np.diff(reached + gaps[1:], prepend=0, append=1) * current.size
    ends = [_number(below.get(cut, cut)) for cut in map(float, cuts)]
    inner = [start if start == end else f"{start} to {end}" for start, end in itertools.pairwise(ends)]
    return list(zip([f"below {ends[0]}", *inner, f"above {ends[-1]}"], before, after, strict=True))


def _number(value: float) -> str:
    return f"{value:.0f}" if float(value).is_integer() and abs(value) < 1e15 else f"{value:.6g}"
