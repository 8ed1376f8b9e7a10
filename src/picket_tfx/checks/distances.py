"""Distances between two histograms, and whether one is both large and real.

Breck et al., "Data Validation for Machine Learning" (2019), section 4 and appendix B.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import rel_entr

CONFIDENCE = 0.95
_DRAWS = 1000
_MARGIN = 1.1  # Beating 1,000 draws alone happens once in 1,000, and a table may have hundreds of features.


def _jensen_shannon(p: np.ndarray, q: np.ndarray) -> np.ndarray:
    """In bits, as TFDV's comparator has it."""
    return (rel_entr(p, (p + q) / 2) + rel_entr(q, (p + q) / 2)).sum(axis=-1) / (2 * np.log(2))


DISTANCES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "l_infinity": lambda p, q: np.abs(p - q).max(axis=-1),
    "d1": lambda p, q: np.abs(p - q).sum(axis=-1),
    "jensen_shannon": _jensen_shannon,
}


@dataclass(frozen=True, eq=False)
class Histograms:
    """Two sets of integer counts over the same bins. Neither is all zero."""

    bins: list[str]
    baseline: np.ndarray
    current: np.ndarray

    @property
    def shares(self) -> tuple[np.ndarray, np.ndarray]:
        return self.baseline / self.baseline.sum(), self.current / self.current.sum()

    @property
    def culprit(self) -> int:
        """The bin whose share changed most. Of two that trade rows, the one that gained them."""
        before, after = self.shares
        return int(np.argmax(np.abs(after - before) + 1e-9 * (after > before)))

    def distance(self, name: str) -> float:
        return float(DISTANCES[name](*self.shares))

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
            if np.mean(DISTANCES[name](*apart) > thresholds[name]) >= CONFIDENCE
            and self.distance(name) > _MARGIN * DISTANCES[name](*alike).max()
        ]

    def record(self) -> dict[str, Any]:
        """JSON values from which every distance can be computed again."""
        return {
            "bins": self.bins,
            "baseline": self.baseline.tolist(),
            "current": self.current.tolist(),
            **{name: self.distance(name) for name in DISTANCES},
            "culprit": self.bins[self.culprit],
        }
