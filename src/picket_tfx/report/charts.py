"""Where the marks of the page's charts go, in percent of the plot, so that charts stretch and their text does not."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from picket_tfx.checks.distances import Bin, DistanceRecord
from picket_tfx.report.records import CutoffRecord, ScoreHistogram, Treatment

MAX_PAIRS = 12
_TALLEST_BAR = 88  # Leaves room above for the cut-off's label.
_BAR_MARGIN, _BAR_WIDTH = 0.06, 0.88  # Shares of a bar's slot.
_CENTRE, _LONGEST_REACH = 50, 45  # Of an interval, so that its ends stay inside the plot.
_MAX_TICK_STEPS = 7
_TINY = 1e-12  # Keeps an empty chart from dividing by zero.
_TICK_SLACK = 1e-9  # Keeps a last tick that rounding would push off the end.


@dataclass(frozen=True)
class Bar:
    """The `count` of kept or flagged rows that score from `left` to `right`."""

    side: str
    count: int
    left: float
    right: float
    x: float
    width: float
    y: float


class Tick(NamedTuple):
    label: float | str
    position: float


class CutLine(NamedTuple):
    name: str
    score: float
    x: float


@dataclass(frozen=True)
class HistogramChart:
    bars: list[Bar]
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    cuts: list[CutLine]


@dataclass(frozen=True)
class PairedChart:
    """The shares of the bins shown, the largest of them, and how many bins are left out."""

    bins: list[Bin]
    largest: float
    left_out: int


class Interval(NamedTuple):
    low: float
    middle: float
    high: float


def histogram(scores: ScoreHistogram, cutoff: CutoffRecord) -> HistogramChart:
    """Bars, ticks and cut-off lines for a summary's `scores`. Heights are logarithmic, or the tail would vanish."""
    edges = scores["edges"]
    given = {"low": cutoff.get("low"), "high": cutoff.get("high")}
    cuts = {name: score for name, score in given.items() if score is not None}
    start, end = min([edges[0], *cuts.values()]), max([edges[-1], *cuts.values()])
    tallest = max(*scores["kept"], *scores["flagged"])

    def across(score: float) -> float:
        return round(100 * (score - start) / (end - start), 2)

    def down(count: int) -> float:
        # Counts are doubled so that a bar of one row has a height.
        return round(100 - _TALLEST_BAR * math.log(2 * count) / math.log(2 * tallest), 2)

    bars = []
    for left, right, *counts in zip(edges, edges[1:], scores["kept"], scores["flagged"], strict=False):
        sides = [(side, count) for side, count in zip(("kept", "flagged"), counts, strict=True) if count]
        for place, (side, count) in enumerate(sides):
            slot = (across(right) - across(left)) / len(sides)
            x = across(left) + (place + _BAR_MARGIN) * slot
            bars.append(Bar(side, count, left, right, round(x, 2), round(_BAR_WIDTH * slot, 2), down(count)))
    return HistogramChart(
        bars=bars,
        x_ticks=[Tick(score, across(score)) for score in _ticks(start, end)],
        y_ticks=[Tick(_power_of_ten(power), down(10**power)) for power in range(len(str(tallest)))],
        cuts=[CutLine(name, score, across(score)) for name, score in cuts.items()],
    )


def paired_shares(details: DistanceRecord) -> PairedChart:
    """The two distributions of a skew anomaly, bin by bin. Of many bins, those that moved most, in their order."""
    counts = np.array([details["baseline"], details["current"]], float)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), _TINY)
    before, after = shares
    shown = np.sort(np.argsort(-np.abs(before - after), kind="stable")[:MAX_PAIRS])
    return PairedChart(
        bins=[Bin(details["bins"][i], float(before[i]), float(after[i])) for i in shown],
        largest=float(shares[:, shown].max()),
        left_out=len(before) - len(shown),
    )


def intervals(treatments: list[Treatment]) -> list[Interval]:
    """Each treatment's change and its margin, with no change at the centre."""
    ends = np.array([item["change"] + item["change_margin"] * np.array([-1, 0, 1]) for item in treatments])
    positions = _CENTRE + _LONGEST_REACH * ends / max(np.abs(ends).max(), _TINY)
    return [Interval(*each) for each in positions.round(1).tolist()]


def _ticks(start: float, end: float) -> list[float]:
    """At most eight round numbers from `start` to `end`."""
    unit = 10.0 ** math.floor(math.log10((end - start) / _MAX_TICK_STEPS))
    step = next(unit * times for times in (1, 2, 5, 10) if (end - start) / (unit * times) <= _MAX_TICK_STEPS)
    return [round(i * step, 10) for i in range(math.ceil(start / step), math.floor(end / step + _TICK_SLACK) + 1)]


def _power_of_ten(power: int) -> str:
    return f"{10 ** (power % 3)}{('', 'k', 'M', 'B', 'T')[power // 3]}"
