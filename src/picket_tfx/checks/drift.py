"""Joint drift: rows fit Picket's model of the table differently, though each column alone may look the same."""

import itertools
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Never, Self

import numpy as np
import pandas as pd

from picket_tfx.checks.distances import Distance, DistanceRecord, Histograms
from picket_tfx.findings.anomaly import Anomaly, Check
from picket_tfx.findings.columns import SCORE_EDGES

THRESHOLDS: dict[str, float] = {Distance.L_INFINITY: 0.05, Distance.D1: 0.2}
_CUTS = (0.1, 0.5, 0.75, 0.9, 0.97)  # Shares of the baseline. Faults gather in the upper tail.
_MAX_COLUMNS = 3
_MIN_RISE = 0.005  # A column is named when its share of the rows rose by this much,
_MIN_RELATIVE_RISE = 0.2  # and by this much of the largest rise.
_BINS = len(SCORE_EDGES) - 1
_NO_COLUMN = ""


@dataclass(frozen=True, eq=False)
class ScoreCounts:
    """Rows per bin of Picket's score. Two batches add up with `+`.

    Attributes:
        histogram: all rows.
        blame: by column most to blame and bin, the rows whose blame is known. A flagged row that blames no column,
            such as poison, counts under "".
    """

    histogram: np.ndarray = field(default_factory=lambda: np.zeros(_BINS, np.int64))
    blame: Counter[tuple[str, int]] = field(default_factory=Counter)

    @classmethod
    def of(cls, findings: "pd.DataFrame | ScoreCounts", cell_scores: pd.DataFrame | None = None) -> Self:
        """From Picket's findings (not a guard's).

        Findings blame a column in flagged rows only. With their `cell_scores`, drift that stays under the cut-off is
        traced to its columns too.
        """
        if isinstance(findings, ScoreCounts):
            return cls(findings.histogram, findings.blame)
        bins = np.searchsorted(SCORE_EDGES[1:-1], findings["score"].to_numpy(float))
        columns = findings["column"].to_numpy(object)
        known = findings["flagged"].to_numpy(bool)
        if cell_scores is not None:
            worst_cells = cell_scores.columns.astype(str).to_numpy()[cell_scores.to_numpy().argmax(axis=1)]
            columns = np.where(known, columns, worst_cells)
            known = np.ones_like(known)
        blame = Counter(zip(columns[known].tolist(), bins[known].tolist(), strict=True))
        return cls(np.bincount(bins, minlength=_BINS), blame)

    def __add__(self, other: "ScoreCounts") -> Self:
        return type(self)(self.histogram + other.histogram, self.blame + other.blame)

    @property
    def shares(self) -> np.ndarray:
        """[bins]: each bin's share of the rows."""
        return self.histogram / self.histogram.sum()

    def blame_shares(self) -> defaultdict[str, np.ndarray]:
        """By column, [bins]: the share of all rows that are in each bin and blame that column."""
        shares: defaultdict[str, np.ndarray] = defaultdict(lambda: np.zeros(_BINS))
        total = self.histogram.sum()
        for (name, score_bin), rows in self.blame.items():
            shares[name][score_bin] = rows / total
        return shares


@dataclass(frozen=True)
class JointDrift:
    """At most one anomaly, and what was measured whether or not there is one. An empty batch measures nothing."""

    anomalies: list[Anomaly]
    distances: DistanceRecord | dict[str, Never]


def joint_drift(baseline: pd.DataFrame | ScoreCounts, current: pd.DataFrame | ScoreCounts) -> JointDrift:
    """Compare one model's findings on two batches.

        seen = picket.examine(rows)
        joint_drift(picket.baseline_, ScoreCounts.of(seen.findings, seen.cell_scores))

    The model must have been trained on neither batch, since rows that it has seen score too well.
    """
    before, after = ScoreCounts.of(baseline), ScoreCounts.of(current)
    if not (before.histogram.any() and after.histogram.any()):
        return JointDrift([], {})
    counts = _coarsen(before.histogram, after.histogram)
    distances = counts.record(THRESHOLDS)
    if not counts.breached(THRESHOLDS):
        return JointDrift([], distances)
    was, now = counts.baseline_shares, counts.current_shares
    worse = np.cumsum(was - now).sum() > 0
    grown = int(np.argmax(now - was))
    distances["columns"] = columns = _responsible(before, after) if worse else []
    blame = f" Most responsible: {', '.join(columns)}." if columns else ""
    message = (
        f"Rows fit the learned relations between columns {'worse' if worse else 'better'} than the baseline did: "
        f"{now[grown]:.0%} score {counts.bins[grown]}, against {was[grown]:.0%} (d1 {distances['d1']:.2f}).{blame}"
    )
    column = columns[0] if columns else _NO_COLUMN
    return JointDrift([Anomaly(Check.DRIFT, column, message, details=distances)], distances)


def _coarsen(before: np.ndarray, after: np.ndarray) -> Histograms:
    """A few bins cut at the baseline's quantiles, since fine ones would drown a small sample's signal in noise."""
    stops = np.searchsorted(np.cumsum(before), np.array(_CUTS) * before.sum()) + 1
    stops = np.unique(stops.clip(max=len(before) - 1))
    ends = [f"{edge:g}" for edge in SCORE_EDGES[stops]]
    bins = [f"up to {ends[0]}", *map(" to ".join, itertools.pairwise(ends)), f"above {ends[-1]}"]
    return Histograms(bins, np.add.reduceat(before, [0, *stops]), np.add.reduceat(after, [0, *stops]))


def _responsible(before: ScoreCounts, after: ScoreCounts) -> list[str]:
    """The columns blamed more often than before, among the scores above which rows have gathered.

    A baseline may know its blame in flagged rows only, and any of its other rows could blame any column. So with
    shares of the rows that score above t, the rise of a column c is at least

        max over t of  current(c, t) - baseline(c, t) - baseline(unknown, t)

    From the cut-off up no blame is unknown, and this compares flagged rows with flagged rows.
    """
    gathered = int(np.argmax(np.cumsum(before.shares - after.shares))) + 1
    was, now = before.blame_shares(), after.blame_shares()
    unknown = before.shares - sum(was.values())
    rises = {}
    for name in now.keys() - {_NO_COLUMN}:
        rise_by_bin = (now[name] - was[name] - unknown)[gathered:]
        rises[name] = np.cumsum(rise_by_bin[::-1]).max(initial=0)
    least = max(_MIN_RISE, _MIN_RELATIVE_RISE * max(rises.values(), default=0))
    ranked = sorted(rises, key=lambda name: (-rises[name], name))
    return [name for name in ranked[:_MAX_COLUMNS] if rises[name] > least]
