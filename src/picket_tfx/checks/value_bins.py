"""Shared bins for a string feature: one for each frequent value, and three for all the rare ones."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.stats import beta

from picket_tfx.checks.distances import MIN_BIN_COUNT, MIN_BIN_SHARE, OTHER, Bin
from picket_tfx.checks.feature_statistics import Feature
from picket_tfx.table.cells import show

NEW = "(new values)"
VANISHED = "(vanished values)"

_MAX_VALUES = 200  # Each further bin adds sampling noise to d1.
_DOMINANT_SHARE = 0.05  # A value with this share of one side gets a bin, however large the other side is.
_CHANCE_REPEATS = 2  # Duplicated rows repeat even a key, so a value recurs only from its third row.
_BOUND_ERROR = 1e-5  # The chance that a confidence bound fails. A table may have hundreds of features.


def value_bins(baseline: Feature, current: Feature) -> list[Bin]:
    """Rare values are pooled, apart from the share of them that the other side lacks beyond chance."""
    frequent = _frequent_values(baseline, current)
    before, after = _Tail.of(baseline, frequent), _Tail.of(current, frequent)
    vanished = before.size * _unmatched_share(before, reference=after)
    new = after.size * _unmatched_share(after, reference=before)
    return [
        *(Bin(show(value), baseline.values[value], current.values[value]) for value in frequent),
        Bin(VANISHED, vanished, 0),
        Bin(NEW, 0, new),
        Bin(OTHER, before.size - vanished, after.size - new),
    ]


def _frequent_values(baseline: Feature, current: Feature) -> list[str]:
    # Choosing by the two counts together favours neither side.
    pooled = baseline.values + current.values
    least = float(MIN_BIN_COUNT)
    if baseline.truncated or current.truncated:
        least = max(least, MIN_BIN_SHARE * (baseline.present + current.present))
    ranked = sorted(pooled, key=lambda value: (-pooled[value], value))
    common = {value for value in ranked[:_MAX_VALUES] if pooled[value] >= least}
    return [value for value in ranked if value in common or _dominates(value, baseline) or _dominates(value, current)]


def _dominates(value: str, side: Feature) -> bool:
    return side.values[value] >= max(MIN_BIN_COUNT / 2, _DOMINANT_SHARE * side.present)


@dataclass(frozen=True)
class _Tail:
    """The values of one side that have no bin of their own.

    Attributes:
        size: how often they occur in all.
        listed: the count of each one that TFDV listed.
        unlisted: how many more distinct ones there are.
        most_per_row: how many values one row can hold.
    """

    size: float
    listed: Counter[str]
    unlisted: int
    most_per_row: int

    @classmethod
    def of(cls, feature: Feature, frequent: Collection[str]) -> Self:
        binned = Counter({value: feature.values[value] for value in frequent})
        size = max(0, feature.present - binned.total())
        return cls(size, feature.values - binned, feature.unlisted, feature.most_per_row)

    @property
    def distinct(self) -> int:
        return len(self.listed) + self.unlisted

    def coverage(self) -> float:
        """A lower bound on the chance that one more draw from the source is a value that this tail has.

        That is Good and Turing's estimate, the share of the tail that lies in values which recur. It is 0 for keys.
        """
        most_by_chance = _CHANCE_REPEATS * self.most_per_row
        if self.unlisted:
            # The counts of a truncated list may be overestimates, so only the number of distinct values is trusted.
            recurring = self.size - most_by_chance * self.distinct
        else:
            recurring = sum(count for count in self.listed.values() if count > most_by_chance)
        if recurring <= 0:
            return 0.0
        # One row can tip a value into recurring, and all of its occurrences with it.
        trials = self.size / (most_by_chance + 1)
        return _lower_bound(min(recurring / self.size, 1), trials)


def _unmatched_share(tail: _Tail, reference: _Tail) -> float:
    """A lower bound on the share of `tail` that `reference` would have too, if both had one source, and lacks.

    With C the reference's coverage, and L the share of its distinct values that TFDV listed, a draw from the same
    source is on its list with chance C L or more, since the list favours the likelier values. If a share H of the
    tail's listed occurrences is on that list, then

        unmatched = max(0, C - H / L)

    with C at its lower confidence bound and H at its upper one. The tail's listed values stand for its unlisted ones.
    """
    if not (tail.listed and reference.listed):
        return 0.0
    counts = np.array(list(tail.listed.values()), float)
    missed = np.array([value not in reference.listed for value in tail.listed])
    # All occurrences of a value hit or miss together, which Kish's effective sample size allows for.
    trials = counts.sum() ** 2 / np.square(counts).sum()
    hit_share = 1 - _lower_bound(counts[missed].sum() / counts.sum(), trials)
    listed_share = len(reference.listed) / reference.distinct
    return max(0.0, reference.coverage() - hit_share / listed_share)


def _lower_bound(share: float, trials: float) -> float:
    """Clopper and Pearson's lower confidence bound on a share that was seen in `trials` independent trials."""
    if share == 0:
        return 0.0
    return float(beta.ppf(_BOUND_ERROR, share * trials, (1 - share) * trials + 1))
