"""Where the marks of the page's charts go, in percent of the plot, so that charts stretch and their text does not."""

import math
from typing import Any

import numpy as np

MAX_PAIRS = 12


def histogram(scores: dict[str, Any], cutoff: dict[str, Any]) -> dict[str, Any]:
    """Bars, ticks and cut-off lines for a summary's `scores`. Heights are logarithmic, or the tail would vanish."""
    edges = scores["edges"]
    cuts = {name: cutoff[name] for name in ("low", "high") if cutoff.get(name) is not None}
    start, end = min([edges[0], *cuts.values()]), max([edges[-1], *cuts.values()])
    tallest = max(*scores["kept"], *scores["flagged"])

    def across(score: float) -> float:
        return round(100 * (score - start) / (end - start), 2)

    def down(count: int) -> float:
        return round(100 - 88 * math.log(2 * count) / math.log(2 * tallest), 2)

    bars = []
    for left, right, *counts in zip(edges, edges[1:], scores["kept"], scores["flagged"], strict=False):
        sides = [(side, count) for side, count in zip(("kept", "flagged"), counts, strict=True) if count]
        for place, (side, count) in enumerate(sides):
            width = (across(right) - across(left)) / len(sides)
            x = across(left) + (place + 0.06) * width
            bars.append(
                {"side": side, "count": count, "left": left, "right": right}
                | {"x": round(x, 2), "width": round(0.88 * width, 2), "y": down(count)}
            )
    return {
        "bars": bars,
        "x_ticks": [(tick, across(tick)) for tick in _ticks(start, end)],
        "y_ticks": [(_power_of_ten(power), down(10**power)) for power in range(len(str(tallest)))],
        "cuts": [(name, value, across(value)) for name, value in cuts.items()],
    }


def paired_shares(details: dict[str, Any]) -> dict[str, Any]:
    """The two distributions of a skew anomaly, bin by bin. Of many bins, those that moved most, in their order."""
    counts = np.array([details["baseline"], details["current"]], float)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-12)
    shown = np.sort(np.argsort(-np.abs(shares[0] - shares[1]), kind="stable")[:MAX_PAIRS])
    return {
        "bins": [(details["bins"][i], *shares[:, i].tolist()) for i in shown],
        "largest": float(shares[:, shown].max()),
        "left_out": shares.shape[1] - len(shown),
    }


def intervals(treatments: list[dict[str, Any]]) -> list[list[float]]:
    """The low end, middle and high end of each treatment's change, with no change at the centre."""
    ends = np.array([item["change"] + item["change_margin"] * np.array([-1, 0, 1]) for item in treatments])
    return (50 + 45 * ends / max(np.abs(ends).max(), 1e-12)).round(1).tolist()


def _ticks(start: float, end: float) -> list[float]:
    """At most eight round numbers from `start` to `end`."""
    unit = 10.0 ** math.floor(math.log10((end - start) / 7))
    step = next(unit * times for times in (1, 2, 5, 10) if (end - start) / (unit * times) <= 7)
    return [round(i * step, 10) for i in range(math.ceil(start / step), math.floor(end / step + 1e-9) + 1)]


def _power_of_ten(power: int) -> str:
    return f"{10 ** (power % 3)}{('', 'k', 'M', 'B', 'T')[power // 3]}"
