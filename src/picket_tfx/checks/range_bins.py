"""Shared bins for a numeric feature, from the quantiles that TFDV keeps of each side."""

import itertools
from typing import NamedTuple

import numpy as np
from tensorflow_metadata.proto.v0 import statistics_pb2

from picket_tfx.checks.distances import MIN_BIN_COUNT, MIN_BIN_SHARE, Bin
from picket_tfx.checks.feature_statistics import Feature

_DECILE_EDGES = 11
_MAX_WHOLE_NUMBER = 1e15  # Beyond this, float64 no longer holds every digit.


class _Bounds(NamedTuple):
    """The least and the most that the share of values at or below each cut can be."""

    low: np.ndarray
    high: np.ndarray


class _Quantiles:
    """The share of values at or below each quantile, and from that, bounds on the share at or below any number."""

    def __init__(self, feature: Feature) -> None:
        stats, self.size = feature.stats.num_stats, feature.present
        buckets = next(each for each in stats.histograms if each.type == statistics_pb2.Histogram.QUANTILES).buckets
        self.edges = np.array([buckets[0].low_value, *(bucket.high_value for bucket in buckets)])
        # TFDV spreads a count evenly over buckets that end at one value, so only the last of them ends on a true sum.
        sums = np.cumsum([0, *(bucket.sample_count for bucket in buckets)])
        self.reached = np.concatenate([[0], sums / sums[-1]])
        self.zeros = stats.num_zeros / self.size if stats.min == 0 else 0.0
        # Statistics do not record a float's width, but every quantile is one of the values.
        is_float = feature.stats.type == statistics_pb2.FeatureNameStatistics.FLOAT
        self.fits_float32 = is_float and np.array_equal(self.edges, _round_to_float32(self.edges))

    def bounds(self, cuts: np.ndarray) -> _Bounds:
        passed = np.searchsorted(self.edges, cuts, side="right")
        low = np.maximum(self.reached[passed], self.zeros * (cuts >= 0))
        exact = np.isin(cuts, self.edges[1:]) | ((cuts == 0) & (self.zeros > 0))
        next_quantile = np.clip(passed / (len(self.edges) - 1), low, 1)
        return _Bounds(low, np.where(exact, low, next_quantile))

    def frequent(self) -> np.ndarray:
        """The values that span enough quantiles for a bin of their own."""
        values, repeats = np.unique(self.edges, return_counts=True)
        spanned = (repeats - 1) / (len(self.edges) - 1)
        share = np.maximum(spanned, np.where(values == 0, self.zeros, 0))
        return values[(share >= MIN_BIN_SHARE) & (share * self.size >= MIN_BIN_COUNT)]


def range_bins(baseline: Feature, current: Feature) -> list[Bin]:
    """Bins cut at the baseline's deciles and round each frequent value, at the precision of the narrower side."""
    before, after = _Quantiles(baseline), _Quantiles(current)
    if before.fits_float32 or after.fits_float32:
        before.edges, after.edges = _round_to_float32(before.edges), _round_to_float32(after.edges)

    points = np.union1d(before.frequent(), after.frequent())
    deciles = before.edges[np.linspace(0, len(before.edges) - 1, _DECILE_EDGES).astype(int)]
    just_below = {np.nextafter(value, -np.inf): value for value in [deciles[0], *points]}
    cuts = np.unique([*deciles[1:], *points, *just_below])

    before_bounds, after_bounds = before.bounds(cuts), after.bounds(cuts)
    gaps = _smallest_gaps(before_bounds, after_bounds)
    reached = np.maximum(before_bounds.low, after_bounds.low - gaps)
    before_counts = np.diff(reached, prepend=0, append=1) * before.size
    after_counts = np.diff(reached + gaps, prepend=0, append=1) * after.size

    ends = [_number(just_below.get(cut, cut)) for cut in map(float, cuts)]
    inner = [start if start == end else f"{start} to {end}" for start, end in itertools.pairwise(ends)]
    labels = [f"below {ends[0]}", *inner, f"above {ends[-1]}"]
    return list(itertools.starmap(Bin, zip(labels, before_counts, after_counts, strict=True)))


def _smallest_gaps(before: _Bounds, after: _Bounds) -> np.ndarray:
    """At each cut, the current side's cumulative share less the baseline's.

    Between its quantiles a side's share is only bounded, and interpolating would invent differences. Moving the gap
    only when the bounds force it gives the smallest d1 that the statistics allow.
    """
    gaps = [0.0]
    for least, most in zip(after.low - before.high, after.high - before.low, strict=True):
        gaps.append(min(max(gaps[-1], least), most))
    return np.array(gaps[1:])


def _round_to_float32(values: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return values.astype(np.float32).astype(np.float64)


def _number(value: float) -> str:
    is_whole = float(value).is_integer() and abs(value) < _MAX_WHOLE_NUMBER
    return f"{value:.0f}" if is_whole else f"{value:.6g}"
