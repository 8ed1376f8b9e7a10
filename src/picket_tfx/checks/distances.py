"""Distances between two histograms, and whether one is both large and real.

Breck et al., "Data Validation for Machine Learning" (2019), section 4 and appendix B.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import NotRequired, TypedDict

import numpy as np
from scipy.special import rel_entr

CONFIDENCE = 0.95
OTHER = "(other values)"
MIN_BIN_COUNT = 10  # A value that is rarer than this has too noisy a share for a bin of its own.
MIN_BIN_SHARE = 0.01  # TFDV's percentiles and sketches of frequent values resolve nothing much finer.
_TIE_BREAK = 1e-9  # Above rounding error, and below any change in share that matters.
_DRAWS = 1000
_MARGIN = 1.1  # Beating 1,000 draws alone happens once in 1,000, and a table may have hundreds of features.


class Distance(StrEnum):
    """Distances between the shares p and q of two histograms."""

    L_INFINITY = "l_infinity"  # max_i |p_i - q_i|
    D1 = "d1"  # sum_i |p_i - q_i|
    JENSEN_SHANNON = "jensen_shannon"


def _jensen_shannon(p: np.ndarray, q: np.ndarray) -> np.ndarray:
    """(KL(p, m) + KL(q, m)) / 2 with m = (p + q) / 2. In bits, as TFDV's comparator has it."""
    middle = (p + q) / 2
    return (rel_entr(p, middle) + rel_entr(q, middle)).sum(axis=-1) / (2 * np.log(2))


_FORMULAS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    Distance.L_INFINITY: lambda p, q: np.abs(p - q).max(axis=-1),
    Distance.D1: lambda p, q: np.abs(p - q).sum(axis=-1),
    Distance.JENSEN_SHANNON: _jensen_shannon,
}


class DistanceRecord(TypedDict):
    """JSON values from which every distance can be computed again. Joint drift adds the `columns` responsible."""

    bins: list[str]
    baseline: list[int]
    current: list[int]
    l_infinity: float
    d1: float
    jensen_shannon: float
    culprit: str
    thresholds: dict[str, float]
    columns: NotRequired[list[str]]


@dataclass(frozen=True)
class Bin:
    """A label, and how many values each side has under it."""

    label: str
    baseline: float
    current: float


@dataclass(frozen=True, eq=False)
class Histograms:
    """Two sets of integer counts over the same bins. Neither is all zero."""

    bins: list[str]
    baseline: np.ndarray
    current: np.ndarray

    @property
    def baseline_shares(self) -> np.ndarray:
        return self.baseline / self.baseline.sum()

    @property
    def current_shares(self) -> np.ndarray:
        return self.current / self.current.sum()

    @property
    def culprit(self) -> int:
        """The bin whose share changed most.

        Of two that trade rows, the one that gained them, unless that is the pool of other values, which names nothing.
        """
        change = self.current_shares - self.baseline_shares
        preference = np.where(np.array(self.bins) == OTHER, -1, change > 0)
        return int(np.argmax(np.abs(change) + _TIE_BREAK * preference))

    def distance(self, name: str) -> float:
        return float(_FORMULAS[name](self.baseline_shares, self.current_shares))

    def breached(self, thresholds: Mapping[str, float]) -> list[str]:
        """The distances that are credibly above their thresholds.

        The paper's posterior, from a uniform Dirichlet prior on each side, must put 95% of its mass above the
        threshold. That is not enough for small samples: two vague posteriors are far apart whatever the truth. So the
        distance must also exceed all of 1,000 drawn at these sample sizes from the posterior of the pooled counts.
        """
        large = [name for name, threshold in thresholds.items() if self.distance(name) > threshold]
        if not large:
            return []
        rng = np.random.default_rng(0)
        sides = (self.baseline, self.current)
        apart = [rng.dirichlet(counts + 1, _DRAWS) for counts in sides]
        shared = rng.dirichlet(self.baseline + self.current + 1, _DRAWS)
        alike = [rng.multinomial(counts.sum(), shared) / counts.sum() for counts in sides]
        return [
            name
            for name in large
            if np.mean(_FORMULAS[name](*apart) > thresholds[name]) >= CONFIDENCE
            and self.distance(name) > _MARGIN * _FORMULAS[name](*alike).max()
        ]

    def record(self, thresholds: Mapping[str, float]) -> DistanceRecord:
        return DistanceRecord(
            bins=self.bins,
            baseline=self.baseline.tolist(),
            current=self.current.tolist(),
            l_infinity=self.distance(Distance.L_INFINITY),
            d1=self.distance(Distance.D1),
            jensen_shannon=self.distance(Distance.JENSEN_SHANNON),
            culprit=self.bins[self.culprit],
            thresholds={str(name): threshold for name, threshold in thresholds.items()},
        )
