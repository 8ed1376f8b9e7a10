"""A beam search over conjunctions of predicates, ranked by their correlation with a target.

Every column is cut into a few bins once, so one step costs O(rows x columns) however many predicates it tries.
"""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from picket_tfx.findings.evidence import log_likelihood_ratio
from picket_tfx.findings.predicates import Operator, Predicate, comparable, magnitudes

MAX_PREDICATES = 3
_BEAM_WIDTH = 4
_VALUES_PER_COLUMN = 24
_QUANTILES = (0.01, 0.03, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97, 0.99)
_MIN_ROWS = 5
_MIN_ODDS_RATIO = 3.0
_MIN_GAIN = 1.05  # A longer description must fit this much better than a shorter one.
_SIGNIFICANCE = 0.01
_IMPLIED_SHARE = 0.98  # A value is implied by a slice when this much of the slice has it.
_MAX_IMPLIED_SUPPORT = 2 / 3  # A value that most other rows have too says nothing of where to look.
_MIN_VARIANCE = 1e-12  # Keeps a slice of no rows, or of all, from dividing by zero.

_OTHER_BIN, _MISSING_BIN, _FIRST_VALUE_BIN = range(3)
# Ranges are cut at two more edges than the quantiles, and have a bin above the last edge and one for gaps.
_MAX_BINS = max(_FIRST_VALUE_BIN + _VALUES_PER_COLUMN, len(_QUANTILES) + 4)

type Conjunction = tuple[int, ...]  # Positions in `SliceSearch.predicates`.


@dataclass(frozen=True)
class _Sums:
    """Sums over a set of rows, or over one set for each predicate. A hit is a row whose target is above the mean."""

    rows: np.ndarray
    hits: np.ndarray
    weight: np.ndarray
    hit_weight: np.ndarray
    weighted_target: np.ndarray


@dataclass(frozen=True)
class _Candidate:
    conjunction: Conjunction
    fit: float
    significant: bool


class SliceSearch:
    """Each predicate is a run of bins, `start` to `stop`, in one binning of one column."""

    def __init__(self, rows: pd.DataFrame, target: np.ndarray, weights: np.ndarray) -> None:
        hit = target > np.average(target, weights=weights)
        self._terms = np.stack([np.ones(len(rows)), hit, weights, weights * hit, weights * target])  # As in _Sums.
        self.predicates: list[Predicate] = []
        self._binnings: list[np.ndarray] = []
        self._runs: list[tuple[int, int, int]] = []
        for name, cells in rows.items():
            self._add_values(name, comparable(cells), hit)
            self._add_ranges(name, magnitudes(cells), hit)
        self._binning, self._start, self._stop = np.array(self._runs).T
        self._is_range = np.array([predicate.test == Operator.RANGE for predicate in self.predicates])
        # Bonferroni's correction. The best few values are picked from all of a column's, so hits count as tests too.
        self._critical_ratio = np.log((len(self.predicates) + hit.sum()) / _SIGNIFICANCE)

    def select(self, chosen: Conjunction, among: np.ndarray) -> np.ndarray:
        """The positions in `among` of the rows that satisfy the chosen predicates."""
        for index in chosen:
            bins = self._binnings[self._binning[index]][among]
            among = among[(bins >= self._start[index]) & (bins < self._stop[index])]
        return among

    def best(self, among: np.ndarray) -> Conjunction:
        """The significant conjunction that best matches the target among these rows, or nothing."""
        whole = self._total(among)
        beam: list[Conjunction] = [()]
        best = _Candidate((), fit=0.0, significant=False)
        for _ in range(MAX_PREDICATES):
            tried = [candidate for parent in beam for candidate in self._refinements(parent, among, whole)]
            tried.sort(key=lambda candidate: -candidate.fit)
            winner = next((candidate for candidate in tried if candidate.significant), None)
            if winner and winner.fit > _MIN_GAIN * best.fit:
                best = winner
            beam = [candidate.conjunction for candidate in tried[:_BEAM_WIDTH]]
        return best.conjunction

    def with_implied(self, chosen: Conjunction) -> Conjunction:
        """Add uncommon values that the slice's rows all have anyway.

        If only one company's miles are pinned, `miles = -1` alone finds the rows, but the company says where to look.
        """
        context = np.arange(self._terms.shape[1])
        inside = self.select(chosen, context)
        in_slice = self._by_predicate(inside)
        implied = ~self._is_range & (in_slice.weight >= _IMPLIED_SHARE * self._total(inside).weight)
        while len(chosen) < MAX_PREDICATES:
            in_context = self._by_predicate(context)
            support = in_context.weight / self._total(context).weight
            slice_rows = int(np.isin(inside, context).sum())
            ratio = log_likelihood_ratio(in_slice.rows, in_context.rows, slice_rows, len(context))
            usable = implied & self._unused(chosen) & (support <= _MAX_IMPLIED_SUPPORT) & (ratio > self._critical_ratio)
            if not usable.any():
                break
            index = int(np.argmin(np.where(usable, support, np.inf).astype(np.float32)))
            chosen, context = (*chosen, index), self.select((index,), context)
        return chosen

    def _refinements(self, parent: Conjunction, among: np.ndarray, whole: _Sums) -> list[_Candidate]:
        """The best few ways to add a predicate to `parent`, at most one from each binning."""
        parent_rows = self.select(parent, among)
        inside = self._by_predicate(parent_rows)
        # A plain value reads better than a range that holds the same rows.
        fit = _fit(inside, whole) / np.where(self._is_range, _MIN_GAIN, 1)
        fit *= self._unused(parent) & (inside.hits >= _MIN_ROWS) & (inside.rows < len(parent_rows))
        fit = fit.astype(np.float32)  # So that rounding in the sums breaks no tie between columns.

        beats_whole = _ratio(inside, whole) > (len(parent) + 1) * self._critical_ratio
        beats_parent = _ratio(inside, self._total(parent_rows)) > self._critical_ratio
        significant = beats_whole & beats_parent & _has_high_odds(inside, whole)

        order = np.argsort(-fit, kind="stable")
        _, first_of_binning = np.unique(self._binning[order], return_index=True)
        leaders = order[np.sort(first_of_binning)][:_BEAM_WIDTH]
        return [_Candidate((*parent, index), fit[index], significant[index]) for index in leaders if fit[index] > 0]

    def _add(self, predicate: Predicate, start: int, stop: int) -> None:
        self.predicates.append(predicate)
        self._runs.append((len(self._binnings) - 1, start, stop))

    def _add_values(self, name: Hashable, cells: pd.Series, hit: np.ndarray) -> None:
        common = cells[hit].value_counts().head(_VALUES_PER_COLUMN)
        values = common.index[common.to_numpy() >= _MIN_ROWS]
        bins = np.where(cells.isin(values), values.get_indexer(cells) + _FIRST_VALUE_BIN, _OTHER_BIN)
        self._binnings.append(np.where(cells.isna(), _MISSING_BIN, bins).astype(np.uint8))
        self._add(Predicate(name, Operator.MISSING), _MISSING_BIN, _MISSING_BIN + 1)
        for at, value in enumerate(values, start=_FIRST_VALUE_BIN):
            as_stored = np.float32(value) if cells.dtype == np.float32 else value
            self._add(Predicate(name, Operator.EQUALS, as_stored), at, at + 1)

    def _add_ranges(self, name: Hashable, cells: pd.Series, hit: np.ndarray) -> None:
        present = cells.notna().to_numpy()
        ordered = cells[present].sort_values()
        if ordered.nunique() <= 2:  # Each range would be one value.
            return
        at = (np.array(_QUANTILES) * len(ordered)).astype(int)
        edges = pd.concat([ordered.iloc[at], cells[present & hit].nlargest(1), cells[present & ~hit].nlargest(1)])
        edges = edges[edges < ordered.iloc[-1]].drop_duplicates().sort_values()
        bins = np.full(len(cells), len(edges) + 1, dtype=np.uint8)
        bins[present] = edges.searchsorted(cells[present])
        self._binnings.append(bins)
        ends = [None, *(edges.iloc[i] for i in range(len(edges))), None]
        for start, stop in zip(*np.triu_indices(len(ends), 1), strict=True):
            if stop - start < len(ends) - 1:
                self._add(Predicate(name, Operator.RANGE, low=ends[start], high=ends[stop]), int(start), int(stop))

    def _total(self, among: np.ndarray) -> _Sums:
        return _Sums(*self._terms[:, among].sum(axis=1))

    def _by_predicate(self, among: np.ndarray) -> _Sums:
        """[predicates] each: sums over the rows in `among` that satisfy the predicate."""
        terms = self._terms[:, among]
        sums = np.zeros((len(terms), len(self._binnings), _MAX_BINS + 1))
        for index, binning in enumerate(self._binnings):
            bins = binning[among].astype(np.intp)
            sums[:, index, 1:] = [np.bincount(bins, term, _MAX_BINS) for term in terms]
        sums = sums.cumsum(axis=2)
        return _Sums(*(sums[:, self._binning, self._stop] - sums[:, self._binning, self._start]))

    def _unused(self, chosen: Conjunction) -> np.ndarray:
        columns = {self.predicates[index].column for index in chosen}
        return np.array([predicate.column not in columns for predicate in self.predicates])


def _fit(inside: _Sums, whole: _Sums) -> np.ndarray:
    """The squared correlation of membership with the target, up to a constant, and 0 where it is negative.

    With weights w inside and W in all, and weighted targets t and T: max(0, t - w T / W)^2 / (w (W - w)).
    """
    excess = np.maximum(inside.weighted_target - inside.weight * whole.weighted_target / whole.weight, 0)
    return excess**2 / np.maximum(inside.weight * (whole.weight - inside.weight), _MIN_VARIANCE)


def _ratio(inside: _Sums, around: _Sums) -> np.ndarray:
    return log_likelihood_ratio(inside.hits, inside.rows, float(around.hits), float(around.rows))


def _has_high_odds(inside: _Sums, whole: _Sums) -> np.ndarray:
    """Whether the odds of a hit inside are `_MIN_ODDS_RATIO` times those outside, or more."""
    misses_inside = inside.weight - inside.hit_weight
    hits_outside = whole.hit_weight - inside.hit_weight
    misses_outside = whole.weight - inside.weight - whole.hit_weight + inside.hit_weight
    return inside.hit_weight * misses_outside >= _MIN_ODDS_RATIO * misses_inside * hits_outside
