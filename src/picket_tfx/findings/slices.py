"""What a set of rows shares, in a few short predicates.

A beam search over conjunctions, ranked by their correlation with the target. Every column is cut into a few bins once,
so one step costs O(rows x columns) however many predicates it tries.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import xlogy

from picket_tfx.core.errors import InputError
from picket_tfx.table.cells import as_text, is_number, show

MAX_PREDICATES = 3
_BEAM_WIDTH = 4
_VALUES_PER_COLUMN = 24
_QUANTILES = (0.01, 0.03, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97, 0.99)
_MIN_ROWS = 5
_MIN_COVERAGE = 0.1
_MIN_ODDS_RATIO = 3.0
_MIN_GAIN = 1.05  # A longer description must fit this much better than a shorter one.
_SIGNIFICANCE = 0.01


@dataclass(frozen=True)
class Predicate:
    """`column = value`, `column is missing`, or `low < column <= high`, where None leaves an end open."""

    column: Any
    test: Literal["equals", "missing", "range"]
    value: Any = None
    low: Any = None
    high: Any = None

    def mask(self, rows: pd.DataFrame) -> np.ndarray:
        """Which rows satisfy it."""
        cells = (magnitudes if self.test == "range" else comparable)(rows[self.column])
        if self.test == "missing":
            return cells.isna().to_numpy()
        held = cells == self.value if self.test == "equals" else cells.notna()
        if self.low is not None:
            held &= cells > self.low
        if self.high is not None:
            held &= cells <= self.high
        return held.to_numpy(dtype=bool, na_value=False)

    def __str__(self) -> str:
        if self.test == "missing":
            return f"{self.column} is missing"
        if self.test == "equals":
            return f"{self.column} = {show(self.value)}"
        if self.high is None:
            return f"{self.column} > {show(self.low)}"
        lower = "" if self.low is None else f"{show(self.low)} < "
        return f"{lower}{self.column} <= {show(self.high)}"


@dataclass(frozen=True)
class Slice:
    """Rows that satisfy every predicate.

    Attributes:
        predicates: one to three conditions.
        support: the slice's share of all rows.
        coverage: its share of the flagged rows; for a float target, of the target's positive part.
        rate: the share of its rows that are flagged; for a float target, their mean.
    """

    predicates: tuple[Predicate, ...]
    support: float
    coverage: float
    rate: float

    def mask(self, rows: pd.DataFrame) -> np.ndarray:
        """Which rows are in the slice."""
        return np.all([predicate.mask(rows) for predicate in self.predicates], axis=0)

    def __str__(self) -> str:
        return " and ".join(map(str, self.predicates))


def find_slices(
    rows: pd.DataFrame, target: ArrayLike, weights: ArrayLike | None = None, max_slices: int = 3
) -> list[Slice]:
    """Slices where `target` is high beyond chance, best first. Each explains rows that the earlier ones leave.

    Args:
        rows: any table. Where columns describe the same rows equally well, the earlier column is named.
        target: per row, whether it is flagged, or a number that is higher for the rows of interest.
        weights: how many rows each stands for, when `rows` was sampled by target. They set every share; significance
            counts only the rows that are really there.
        max_slices: the most slices to return.
    """
    values = np.asarray(target, dtype=float)
    counts = np.ones(len(rows)) if weights is None else np.asarray(weights, dtype=float)
    if values.shape != (len(rows),) or counts.shape != (len(rows),):
        raise InputError(f"{len(rows)} rows need as many targets and weights, got {values.shape} and {counts.shape}")
    if not (np.isfinite(values).all() and (counts > 0).all()):
        raise InputError("slices need finite targets and positive weights")
    if rows.empty or values.min() == values.max():
        return []

    search = _Search(rows, values, counts)
    mass = counts * np.maximum(values, 0)
    if not mass.any():
        mass = counts * (values - values.min())
    left = np.arange(len(rows))
    slices: list[Slice] = []
    while len(slices) < max_slices and (chosen := search.best(left)):
        if len(chosen) == 1:
            chosen = search.with_implied(chosen)
        inside = search.select(chosen, np.arange(len(rows)))
        if mass[np.intersect1d(inside, left)].sum() < _MIN_COVERAGE * mass.sum():
            break
        slices.append(
            Slice(
                tuple(sorted((search.predicates[i] for i in chosen), key=lambda predicate: str(predicate.column))),
                support=float(counts[inside].sum() / counts.sum()),
                coverage=float(mass[inside].sum() / mass.sum()),
                rate=float(np.average(values[inside], weights=counts[inside])),
            )
        )
        left = np.setdiff1d(left, inside)
    return slices


def evidence(hits: ArrayLike, size: ArrayLike, all_hits: float, all_size: float) -> np.ndarray:
    """Log-likelihood ratio that a group's hit rate exceeds that of the rest. Chance reaches x about once in exp(x)."""
    hit, count = np.asarray(hits, dtype=float), np.asarray(size, dtype=float)

    def fit(k: Any, n: Any) -> np.ndarray:
        return xlogy(k, k) + xlogy(n - k, n - k) - xlogy(n, n)

    ratio = fit(hit, count) + fit(all_hits - hit, all_size - count) - fit(all_hits, all_size)
    return np.where(hit * all_size > count * all_hits, ratio, 0.0)


def comparable(cells: pd.Series) -> pd.Series:
    """Numbers and times as they are, anything else as text, with every kind of gap as NaN."""
    cells = cells.infer_objects()
    if _is_ordered(cells):
        return cells
    text = cells.astype(object).map(as_text)
    return text.where(text != "")


def magnitudes(cells: pd.Series) -> pd.Series:
    """The numbers or times of a column, with NaN for a stray word and for any other cell."""
    cells = cells.infer_objects()
    if _is_ordered(cells):
        return cells
    if cells.dtype != object or not pd.api.types.infer_dtype(cells).startswith("mixed"):
        return pd.Series(np.nan, cells.index)
    return cells.where(cells.map(is_number)).astype(float)


def _is_ordered(cells: pd.Series) -> bool:
    return cells.dtype.kind in "iufM"


class _Search:
    """Each predicate is a run of bins, `start` to `stop`, in one binning of one column."""

    def __init__(self, rows: pd.DataFrame, target: np.ndarray, weights: np.ndarray) -> None:
        high = target > np.average(target, weights=weights)
        self.tallies = np.stack([np.ones(len(rows)), high, weights, weights * high, weights * target])
        self.predicates: list[Predicate] = []
        self.binnings: list[np.ndarray] = []
        self.runs: list[tuple[int, int, int]] = []
        for name, cells in rows.items():
            self._add_values(name, comparable(cells), high)
            self._add_ranges(name, magnitudes(cells), high)
        self.binning, self.start, self.stop = np.array(self.runs).T
        self.is_range = np.array([predicate.test == "range" for predicate in self.predicates])
        # The best few values are picked from all of a column's, so the rows count among the things tried.
        self.chance = np.log((len(self.predicates) + high.sum()) / _SIGNIFICANCE)

    def _add(self, predicate: Predicate, start: int, stop: int) -> None:
        self.predicates.append(predicate)
        self.runs.append((len(self.binnings) - 1, start, stop))

    def _add_values(self, name: Any, cells: pd.Series, high: np.ndarray) -> None:
        common = cells[high].value_counts().head(_VALUES_PER_COLUMN)
        values = common.index[common.to_numpy() >= _MIN_ROWS]
        bins = np.where(cells.isna(), 1, np.where(cells.isin(values), values.get_indexer(cells) + 2, 0))
        self.binnings.append(bins.astype(np.uint8))
        self._add(Predicate(name, "missing"), 1, 2)
        for at, value in enumerate(values, start=2):
            self._add(Predicate(name, "equals", np.float32(value) if cells.dtype == np.float32 else value), at, at + 1)

    def _add_ranges(self, name: Any, cells: pd.Series, high: np.ndarray) -> None:
        present = cells.notna().to_numpy()
        ordered = cells[present].sort_values()
        if ordered.nunique() <= 2:
            return
        at = (np.array(_QUANTILES) * len(ordered)).astype(int)
        edges = pd.concat([ordered.iloc[at], cells[present & high].nlargest(1), cells[present & ~high].nlargest(1)])
        edges = edges[edges < ordered.iloc[-1]].drop_duplicates().sort_values()
        bins = np.full(len(cells), len(edges) + 1, dtype=np.uint8)
        bins[present] = edges.searchsorted(cells[present])
        self.binnings.append(bins)
        ends = [None, *(edges.iloc[i] for i in range(len(edges))), None]
        for start, stop in zip(*np.triu_indices(len(ends), 1), strict=True):
            if stop - start < len(ends) - 1:
                self._add(Predicate(name, "range", low=ends[start], high=ends[stop]), int(start), int(stop))

    def select(self, chosen: tuple[int, ...], among: np.ndarray) -> np.ndarray:
        """The positions in `among` of the rows that satisfy the chosen predicates."""
        for index in chosen:
            bins = self.binnings[self.binning[index]][among]
            among = among[(bins >= self.start[index]) & (bins < self.stop[index])]
        return among

    def _sums(self, among: np.ndarray) -> np.ndarray:
        """Each tally, summed over the rows in `among` that satisfy each predicate: (tallies, predicates)."""
        tallies = self.tallies[:, among]
        width = max(_VALUES_PER_COLUMN, len(_QUANTILES) + 2) + 2
        sums = np.zeros((len(tallies), len(self.binnings), width + 1))
        for index, binning in enumerate(self.binnings):
            bins = binning[among].astype(np.intp)
            sums[:, index, 1:] = [np.bincount(bins, tally, width) for tally in tallies]
        sums = sums.cumsum(axis=2)
        return sums[:, self.binning, self.stop] - sums[:, self.binning, self.start]

    def _unused(self, chosen: tuple[int, ...]) -> np.ndarray:
        columns = {self.predicates[index].column for index in chosen}
        return np.array([predicate.column not in columns for predicate in self.predicates])

    def best(self, among: np.ndarray) -> tuple[int, ...]:
        """The significant conjunction that best matches the target among these rows, or nothing."""
        total = self.tallies[:, among].sum(axis=1)
        beam: list[tuple[int, ...]] = [()]
        best: tuple[int, ...] = ()
        best_fit = 0.0
        for depth in range(1, MAX_PREDICATES + 1):
            tried = []
            for parent in beam:
                inside = self.select(parent, among)
                count, hits, weight, high, target = self._sums(inside)
                rest = total[2] - weight
                lift = np.maximum(target - weight * total[4] / total[2], 0)
                # A plain value reads better than a range that holds the same rows.
                fit = lift**2 / np.maximum(weight * rest, 1e-12) / np.where(self.is_range, _MIN_GAIN, 1)
                fit *= self._unused(parent) & (hits >= _MIN_ROWS) & (count < len(inside))
                sound = (
                    (evidence(hits, count, total[1], total[0]) > depth * self.chance)
                    & (evidence(hits, count, self.tallies[1, inside].sum(), len(inside)) > self.chance)
                    & (high * (rest - total[3] + high) >= _MIN_ODDS_RATIO * (weight - high) * (total[3] - high))
                )
                fit = fit.astype(np.float32)  # So that rounding in the sums breaks no tie between columns.
                order = np.argsort(-fit, kind="stable")
                order = order[np.sort(np.unique(self.binning[order], return_index=True)[1])][:_BEAM_WIDTH]
                tried += [(fit[i], sound[i], (*parent, i)) for i in order if fit[i] > 0]
            tried.sort(key=lambda entry: -entry[0])
            winner = next((entry for entry in tried if entry[1]), None)
            if winner and winner[0] > _MIN_GAIN * best_fit:
                best_fit, _, best = winner
            beam = [chosen for _, _, chosen in tried[:_BEAM_WIDTH]]
        return best

    def with_implied(self, chosen: tuple[int, ...]) -> tuple[int, ...]:
        """Add uncommon values that the slice's rows all have anyway.

        If only one company's miles are pinned, `miles = -1` alone finds the rows, but the company says where to look.
        """
        context = np.arange(self.tallies.shape[1])
        inside = self.select(chosen, context)
        held = self._sums(inside)
        shared = ~self.is_range & (held[2] >= 0.98 * self.tallies[2, inside].sum())
        while len(chosen) < MAX_PREDICATES:
            count, _, weight, _, _ = self._sums(context)
            share = weight / self.tallies[2, context].sum()
            telling = evidence(held[0], count, int(np.isin(inside, context).sum()), len(context)) > self.chance
            usable = shared & self._unused(chosen) & (share <= 2 / 3) & telling
            if not usable.any():
                break
            index = int(np.argmin(np.where(usable, share, np.inf).astype(np.float32)))
            chosen, context = (*chosen, index), self.select((index,), context)
        return chosen
