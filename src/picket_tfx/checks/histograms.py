"""One feature's TFDV statistics from two batches, counted on shared bins."""

import numpy as np

from picket_tfx.checks.distances import Bin, Histograms
from picket_tfx.checks.feature_statistics import Feature, StatisticsKind
from picket_tfx.checks.range_bins import range_bins
from picket_tfx.checks.value_bins import value_bins

MISSING = "(missing)"


def align(baseline: Feature, current: Feature) -> Histograms:
    """Strings are counted by value. Numbers are cut at the baseline's deciles, with a bin for each frequent value."""
    bins = [*_present_bins(baseline, current), Bin(MISSING, baseline.missing, current.missing)]
    occupied = [each for each in bins if round(each.baseline) or round(each.current)]
    return Histograms(
        bins=[each.label for each in occupied],
        baseline=np.rint([each.baseline for each in occupied]).astype(np.int64),
        current=np.rint([each.current for each in occupied]).astype(np.int64),
    )


def _present_bins(baseline: Feature, current: Feature) -> list[Bin]:
    kinds = {side.kind for side in (baseline, current) if side.present}
    if kinds == {StatisticsKind.STRINGS}:
        return value_bins(baseline, current)
    if kinds == {StatisticsKind.NUMBERS} and baseline.present and current.present:
        return range_bins(baseline, current)
    if len(kinds) > 1:
        return [Bin(_kind_label(baseline), baseline.present, 0), Bin(_kind_label(current), 0, current.present)]
    return [Bin("(present)", baseline.present, current.present)]


def _kind_label(feature: Feature) -> str:
    return "(numbers)" if feature.kind == StatisticsKind.NUMBERS else "(text)"
