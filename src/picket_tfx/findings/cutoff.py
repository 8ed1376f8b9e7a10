"""Where a score becomes a flag."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from picket_tfx.core.errors import InputError


@dataclass(frozen=True)
class Cutoff:
    """Rows that score above `high` or below `low` are flagged.

    The automatic cut-off is 0, where a row is as likely corrupted as not; it already covers poison.
    """

    low: float | None = None
    high: float = 0.0

    @classmethod
    def choose(cls, scores: np.ndarray, share: float | None, low: float | None, high: float | None) -> Self:
        """The user's thresholds, or the one that flags the worst `share` of `scores`, or the automatic one."""
        check_cutoff(share, low, high)
        if share is not None:
            flagged = min(round(share * len(scores)), len(scores) - 1)
            return cls(high=float(np.sort(scores)[-1 - flagged]))
        return cls(low, 0.0 if high is None else high)

    def fold(self, scores: np.ndarray) -> np.ndarray:
        """Scores in which higher is worse on both sides: one below `low` lands as far above `high`."""
        return scores if self.low is None else np.where(scores < self.low, self.high + self.low - scores, scores)


def check_cutoff(share: float | None, low: float | None, high: float | None) -> None:
    if share is not None and (low is not None or high is not None):
        raise InputError("Give a share or thresholds, not both.")
    if share is not None and not 0 <= share < 1:
        raise InputError(f"share must be at least 0 and below 1; got {share!r}.")
    if not np.isfinite([low or 0, high or 0]).all():
        raise InputError(f"Thresholds must be finite; got low={low!r} and high={high!r}.")
    if low is not None and low >= (high or 0):
        raise InputError(f"low must be below high; got low={low!r} and high={high or 0!r}.")
