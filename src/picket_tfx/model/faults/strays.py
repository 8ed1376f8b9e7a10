"""Numbers in another unit or from another column, which are regular enough that a network would learn them.

They are a minority that lies apart from the rest of its column, that nothing else in the row predicts, and that
looks just like the column times a factor between units, or just like another column. A real group fails one of these.
"""

import numpy as np

from picket_tfx.model.encoding.codebook import OTHER, STATES, Codebook
from picket_tfx.model.encoding.encoder import Encoded
from picket_tfx.model.network.grouping import views

_ROWS = 10_000
_FEWEST = 15
_MOST = 0.4
_LEAST_COLUMNS = 3
# Decimal prefixes; time; bytes; inches, feet, miles, pounds, ounces, gallons and km/h.
_FACTORS = np.log(
    [*10.0 ** np.arange(1, 10), 12, 24, 60, 3600, 8, 1024, 2.54, 25.4, 3.281, 1.609, 2.205, 28.35, 3.785, 3.6]
)


def find(rows: Encoded, codebook: Codebook) -> dict[str, np.ndarray]:
    """By column, the ranges [n, 2] that hold such numbers."""
    if len(codebook.names) < _LEAST_COLUMNS:
        return {}
    rows = rows.take(slice(_ROWS))
    tokens = rows.tokens[:, : codebook.numeric]
    values = np.where((tokens == OTHER) | (tokens >= STATES), rows.numbers, np.nan) * codebook.axes.scale
    values += codebook.axes.center
    values[np.abs(values) < 1e-6 * np.abs(codebook.axes.center)] = 0
    found: dict[str, list[list[float]]] = {}
    ranks = None
    for column, own in enumerate(values.T):
        for low, high in _ranges_apart(own):
            apart = (own >= low) & (own <= high)
            rest = np.isfinite(own) & (own != 0) & ~apart
            partners = _swapped_with(values, column, apart, rest)
            if not (partners.any() or _in_other_units(own[apart], own[rest])):
                continue
            ranks = views(rows, codebook) if ranks is None else ranks
            side = np.where(apart, 1 / apart.sum(), 0) - np.where(rest, 1 / rest.sum(), 0)
            tie = np.abs(np.tensordot(side / np.linalg.norm(side), ranks, 1)).max(axis=1)
            tie[[column, *np.flatnonzero(partners)]] = 0
            if tie.max() < 4.5 / np.sqrt(len(own)):
                found.setdefault(codebook.names[column], []).append([low, high])
                break
    return {name: np.array(ranges) for name, ranges in found.items()}


def _ranges_apart(values: np.ndarray) -> list[tuple[float, float]]:
    """The ranges of minorities that a gap parts from the other values, on a log axis or a straight one."""
    values = np.sort(values[np.isfinite(values) & (values != 0)])
    ranges = []
    for logs in (True, False):
        line = np.log(values[values > 0]) if logs else values
        for sign in (1, -1):
            ordered = line if sign == 1 else -line[::-1]
            sizes = np.arange(max(_FEWEST, len(line) // 200), int(_MOST * len(line)))
            if not len(sizes):
                continue
            slack = 1 + sizes // 40
            gap, depth = (
                ordered[sizes + slack - 1] - ordered[sizes - slack],
                ordered[sizes - slack] - ordered[sizes // 2],
            )
            contrast = np.where(depth > 0, gap / np.maximum(depth, 1e-30) - 20 / sizes, 0)
            best = contrast.argmax()
            size = sizes[best]
            if contrast[best] > 0.5 and gap[best] > _spread(ordered[size:]) > 0:
                near = ordered[size - slack[best] : size + slack[best]]
                edge = near[np.diff(near).argmax() :][:2].mean()
                bounds = np.sort(sign * np.array([ordered[0] - gap[best], edge]))
                ranges.append(tuple(np.exp(bounds) if logs else bounds))
    return [(low, high) for low, high in ranges if len(np.unique(values[(values >= low) & (values <= high)])) >= 5]


def _in_other_units(apart: np.ndarray, rest: np.ndarray) -> bool:
    if np.mean(rest > 0) < 0.95 or apart.min() <= 0:
        return False
    apart, rest = np.log(apart), np.log(rest[rest > 0])
    shift, spread = abs(np.median(apart) - np.median(rest)), _spread(rest)
    known = np.abs(shift - _FACTORS).min() < 0.01 + spread * (0.15 + 4 / np.sqrt(len(apart)))
    return bool(known and 0.5 * spread < _spread(apart) < 2 * spread)


def _swapped_with(values: np.ndarray, column: int, apart: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """Which columns hold this one's usual values in the rows `apart`, while it holds theirs."""
    filled = np.nan_to_num(values)
    there, (low, high) = np.median(filled[apart], axis=0), np.quantile(filled[rest], [0.25, 0.75], axis=0)
    return (low <= there[column]) & (there[column] <= high) & (low[column] <= there) & (there <= high[column])


def _spread(values: np.ndarray) -> float:
    return float(np.subtract(*np.quantile(values, [0.84, 0.16])) / 2)
