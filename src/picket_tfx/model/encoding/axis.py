"""What a numeric column's values look like: the axis that they are modelled on, and those that stand out."""

from typing import NamedTuple

import numpy as np
import scipy.stats

from picket_tfx.table.cells import decimals

_LEVELS = np.linspace(0.04, 0.96, 24)
_MOST_SPIKES = 250


class Axis(NamedTuple):
    """A value x lies at t = (asinh((x - center) / scale) - shift) / stretch, which is about standard normal.

    `step` is the column's resolution; `mean` and `spread` leave the wildest values out; `decimals` is for showing.
    """

    center: float
    scale: float
    shift: float
    stretch: float
    step: float
    mean: float
    spread: float
    lowest: float
    highest: float
    decimals: int


class FittedAxis(NamedTuple):
    """An axis, the values that get a point mass on it, and the ranges [n, 2] that hold no real value."""

    axis: Axis
    spikes: np.ndarray
    barred: np.ndarray


class _Curve(NamedTuple):
    """The first four fields of an `Axis`."""

    center: float
    scale: float
    shift: float
    stretch: float


def fit_axis(values: np.ndarray, strays: np.ndarray) -> FittedAxis:
    """From finite `values`. The ranges of `strays` are barred, and so are placeholders."""
    values = values if len(values) else np.zeros(1)
    placeholders = _placeholders(*np.unique(values, return_counts=True))
    barred = np.r_[strays, np.c_[placeholders, placeholders]]
    values = values[~((values >= barred[:, :1]) & (values <= barred[:, 1:])).any(axis=0)]
    distinct, counts = np.unique(values, return_counts=True)

    spread = _spread(values, is_constant=len(distinct) == 1)
    step = max(np.quantile(np.diff(distinct), 0.1, method="lower") if len(distinct) > 1 else spread, 1e-5 * spread)
    spikes = _spikes(distinct, counts, step)
    # A value that fills much of the column says nothing about the shape of the rest.
    rest = values[~np.isin(values, distinct[spikes & (counts > 0.1 * len(values))])]
    curve = _curve(rest if len(rest) >= 10 else values, spread, step)
    axis = Axis(*curve, step, values.mean(), spread, distinct[0], distinct[-1], decimals(values))
    return FittedAxis(axis, distinct[spikes], barred)


def _spread(values: np.ndarray, is_constant: bool) -> float:
    """The standard deviation without the wildest 1%. It is never 0, since numbers are divided by it."""
    size = abs(values[0])
    if is_constant:
        return 0.1 * size or 1.0
    deviation = np.clip(values, *np.quantile(values, [0.005, 0.995])).std() or values.std()
    resolution = max(1e-6 * size, 1e-30)  # About the least that a float32 of this size can tell apart.
    return max(deviation, resolution)


def _placeholders(distinct: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Defaults such as -1 or -999 in a minority of the rows of a column that is otherwise never negative.

    A model would learn them as normal wherever they sit on a slice.
    """
    if len(distinct) < 10:
        return np.empty(0)
    lowest = distinct[0]
    alone = lowest < 0 <= distinct[1] and (lowest == -1 or set(f"{-lowest:.0f}") == {"9"}) and lowest == round(lowest)
    # Integers that taper off through 1, 0 and -1 simply go below zero.
    tapers = lowest == -1 and distinct[1] == 0 and distinct[2] == 1 and counts[0] < counts[1] < counts[2]
    return distinct[:1] if alone and not tapers and counts[0] < 0.4 * counts.sum() else np.empty(0)


def _spikes(distinct: np.ndarray, counts: np.ndarray, step: float) -> np.ndarray:
    """Which values occur far more often than those around them; in a column of few values, all that recur."""
    whole = bool(np.all(distinct == np.round(distinct)))
    if len(distinct) <= (100 if whole else 16) and counts.mean() >= 10:
        return counts >= 3
    places = np.arange(len(distinct))
    left, right = np.maximum(places - 4, 0), np.minimum(places + 4, len(distinct) - 1)
    total = np.concatenate([[0], np.cumsum(counts)])
    expected = (total[right + 1] - total[left] - counts + 1) / np.maximum((distinct[right] - distinct[left]) / step, 1)
    surprise = -scipy.stats.poisson.logsf(counts - 2, 2 * expected)
    spikes = (counts >= 3) & (surprise > 6)
    return spikes & (scipy.stats.rankdata(-counts * spikes, "ordinal") <= _MOST_SPIKES)


def _curve(values: np.ndarray, spread: float, step: float) -> _Curve:
    """The asinh curve under which the quantiles look most normal. A straight one wins unless it is clearly worse."""
    quantiles, normal = np.quantile(values, _LEVELS), scipy.stats.norm.ppf(_LEVELS)
    middle = float(np.median(values))
    width = max((quantiles[-1] - quantiles[0]) / 3.5, step) if quantiles[-1] > quantiles[0] else spread
    curves = [(middle, 3 * width)] + [
        (center, max(width * fraction, step)) for center in (middle, quantiles[0]) for fraction in (1, 0.3, 0.1, 0.01)
    ]
    bent = np.array([np.arcsinh((quantiles - center) / scale) for center, scale in curves])
    shifts = bent.mean(axis=1)
    stretches = np.maximum(bent.std(axis=1) / normal.std(), [0.1 * np.arcsinh(width / scale) for _, scale in curves])
    misfit = np.mean(((bent - shifts[:, None]) / stretches[:, None] - normal) ** 2, axis=1)
    best = int(np.argmin(misfit + 0.04 * (np.arange(len(curves)) > 0)))
    center, scale = curves[best]
    return _Curve(center, scale, shifts[best], stretches[best])
