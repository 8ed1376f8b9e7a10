"""Joint drift: rows fit Picket's model of the table differently, though each column alone may look the same."""

import itertools
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from picket_tfx.checks.distances import Histograms
from picket_tfx.findings.anomaly import Anomaly
from picket_tfx.findings.columns import SCORE_EDGES

THRESHOLDS = {"l_infinity": 0.05, "d1": 0.2}
_CUTS = (0.1, 0.5, 0.75, 0.9, 0.97)  # Shares of the baseline. Faults gather in the upper tail.
_MAX_COLUMNS = 3
_BINS = len(SCORE_EDGES) - 1


@dataclass(frozen=True, eq=False)
class ScoreCounts:
    """Rows per bin of Picket's score, in all and by the column most to blame. Two batches add up with `+`."""

    histogram: np.ndarray = field(default_factory=lambda: np.zeros(_BINS, np.int64))
    blame: Counter[tuple[str, int]] = field(default_factory=Counter)

    @classmethod
    def of(cls, findings: "pd.DataFrame | ScoreCounts", cell_scores: pd.DataFrame | None = None) -> "ScoreCounts":
        """From Picket's findings (not a guard's).

        Findings blame a column in flagged rows only. With their `cell_scores`, drift that stays under the cut-off is
        traced to its columns too.
        """
        if isinstance(findings, ScoreCounts):
            return findings
        bins = np.searchsorted(SCORE_EDGES[1:-1], findings["score"].to_numpy(float))
        if cell_scores is None:
            columns = findings["column"].to_numpy()
        else:
            columns = cell_scores.columns.astype(str).to_numpy()[cell_scores.to_numpy().argmax(axis=1)]
        blamed = pd.DataFrame({"column": columns, "bin": bins})[columns != ""]
        return cls(np.bincount(bins, minlength=_BINS), Counter(blamed.groupby(["column", "bin"]).size().to_dict()))

    def __add__(self, other: "ScoreCounts") -> "ScoreCounts":
        return ScoreCounts(self.histogram + other.histogram, self.blame + other.blame)


@dataclass(frozen=True)
class JointDrift:
    """At most one anomaly, and the bins, counts and distances whether or not there is one."""

    anomalies: list[Anomaly]
    distances: dict[str, Any]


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
    distances = {**counts.record(), "thresholds": THRESHOLDS}
    if not counts.breached(THRESHOLDS):
        return JointDrift([], distances)
    was, now = counts.shares
    worse = np.cumsum(was - now).sum() > 0
    grown = int(np.argmax(now - was))
    distances["columns"] = columns = _responsible(before, after) if worse else []
    blame = f" Most responsible: {', '.join(columns)}." if columns else ""
    message = (
        f"Rows fit the learned relations between columns {'worse' if worse else 'better'} than the baseline did: "
        f"{now[grown]:.0%} score {counts.bins[grown]}, against {was[grown]:.0%} (d1 {distances['d1']:.2f}).{blame}"
    )
    return JointDrift([Anomaly("drift", columns[0] if blame else "", message, details=distances)], distances)


def _coarsen(before: np.ndarray, after: np.ndarray) -> Histograms:
    """A few bins cut at the baseline's quantiles, since fine ones would drown a small sample's signal in noise."""
    stops = np.searchsorted(np.cumsum(before), np.array(_CUTS) * before.sum()) + 1
    stops = np.unique(stops.clip(max=len(before) - 1))
    ends = [f"{edge:g}" for edge in SCORE_EDGES[stops]]
    bins = [f"up to {ends[0]}", *map(" to ".join, itertools.pairwise(ends)), f"above {ends[-1]}"]
    return Histograms(bins, np.add.reduceat(before, [0, *stops]), np.add.reduceat(after, [0, *stops]))


def _responsible(before: ScoreCounts, after: ScoreCounts) -> list[str]:
    """The columns blamed more often than before, among the scores above which rows have gathered."""
    cut = np.argmax(np.cumsum(before.histogram / before.histogram.sum() - after.histogram / after.histogram.sum()))
    rises: defaultdict[str, float] = defaultdict(float)
    for side, weight in ((before, -1 / before.histogram.sum()), (after, 1 / after.histogram.sum())):
        for (name, score_bin), rows in side.blame.items():
            rises[name] += weight * rows * (score_bin > cut)
    ranked = sorted(rises, key=lambda name: (-rises[name], name))[:_MAX_COLUMNS]
    return [name for name in ranked if rises[name] > max(0.005, rises[ranked[0]] / 5)]
