"""What a set of rows shares, in a few short predicates."""

from dataclasses import dataclass
from typing import override

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from picket_tfx.core.errors import InputError
from picket_tfx.findings.predicates import Predicate
from picket_tfx.findings.slice_search import SliceSearch

_MIN_COVERAGE = 0.1  # A slice that explains less of the target than this is not worth a reader's time.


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

    @override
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

    search = SliceSearch(rows, values, counts)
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
