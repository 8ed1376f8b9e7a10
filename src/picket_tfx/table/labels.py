"""Raw labels as class codes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from picket_tfx.core.errors import InputError

MISSING = -1
UNKNOWN = -2
# Numbers that take no more values than this are classes, such as half-star ratings.
_FEW_VALUES = 20


def read_labels(y: ArrayLike, rows: pd.DataFrame) -> pd.Series:
    """One label per row, matched by position, with NaN for None and blank text."""
    if np.ndim(y) != 1 or np.size(y) != len(rows):
        raise InputError(f"Expected one label for each of {len(rows):,} rows; received shape {np.shape(y)}.")
    labels = pd.Series(y).astype(object).set_axis(rows.index)
    try:
        distinct = labels.dropna().unique()
    except TypeError as error:
        raise InputError(f"Each label must be one value; received {error}.") from error
    blank = [label for label in distinct if isinstance(label, str | bytes) and not label.strip()]
    return labels.mask(labels.isna() | labels.isin(blank))


def is_continuous(labels: pd.Series) -> bool:
    """Whether the labels measure a quantity: many distinct numbers, fractional or seldom repeated."""
    distinct = pd.Series(labels.dropna().unique(), dtype=object)
    numbers = pd.to_numeric(distinct, errors="coerce").dropna().astype(float)
    if len(numbers) <= max(_FEW_VALUES, len(distinct) / 2):
        return False
    return bool((numbers % 1 != 0).any()) or len(distinct) > labels.count() / 5


def check_classes(labels: pd.Series) -> None:
    """Refuse a continuous label, and one with a single class."""
    distinct = labels.dropna().unique()
    if is_continuous(labels):
        raise InputError(
            f"Labels must be classes; received a continuous label with {len(distinct):,} distinct values. Bin it first."
        )
    if len(distinct) < 2:
        raise InputError(f"Labels must have at least two classes; received {distinct.tolist()}.")


@dataclass(frozen=True)
class Classes:
    """The classes of a label, most frequent first. A class's code is its position."""

    names: pd.Index

    @classmethod
    def of(cls, labels: pd.Series, min_rows: int = 1, limit: int | None = None) -> "Classes":
        """The `limit` most frequent classes among those with `min_rows` rows."""
        counts = labels.value_counts(sort=False).sort_values(ascending=False, kind="stable")
        return cls(counts.index[counts >= min_rows][:limit].astype(object))

    def __len__(self) -> int:
        return len(self.names)

    def codes(self, labels: pd.Series) -> np.ndarray:
        """Each label's code, or MISSING, or UNKNOWN for a label outside these classes."""
        # Through a dict, where True, 1 and 1.0 are one key, as they are not in an Index.
        known = {name: code for code, name in enumerate(self.names)}
        positions, distinct = pd.factorize(labels.to_numpy(object))
        return np.array([*(known.get(label, UNKNOWN) for label in distinct), MISSING])[positions]
