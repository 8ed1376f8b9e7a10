"""Raw labels as class codes."""

from dataclasses import dataclass

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from picket_tfx.core.errors import InputError
from picket_tfx.table import cells, frames
from picket_tfx.table.spec import ColumnSpec

MISSING = -1
UNKNOWN = -2
NO_CLASS = ""


def as_labels(y: ArrayLike) -> pd.Series:
    """A plain Series from one of any library, or from an array. It has their name as text, if they have one."""
    own = nw.from_native(y, pass_through=True, allow_series=True)  # type: ignore[call-overload]
    if isinstance(own, nw.Series) and not isinstance(y, pd.Series):
        return frames.from_arrow(pa.chunked_array(own.to_arrow())).rename(own.name or None)
    if np.ndim(y) != 1:
        raise InputError(f"Expected one label for each row; received shape {np.shape(y)}.")
    labels = frames.plain(pd.Series(y))
    return labels.rename(None if labels.name is None else str(labels.name))


def read_labels(y: ArrayLike, rows: pd.DataFrame) -> pd.Series:
    """One label per row, matched by position, with NaN for None and blank text."""
    if np.shape(y) != (len(rows),):
        raise InputError(f"Expected one label for each of {len(rows):,} rows; received shape {np.shape(y)}.")
    labels = as_labels(y).astype(object).set_axis(rows.index)
    try:
        distinct = labels.dropna().unique()
    except TypeError as error:
        raise InputError(f"Each label must be one value; received {error}.") from error
    blank = [label for label in distinct if isinstance(label, str | bytes) and not label.strip()]
    return labels.mask(labels.isna() | labels.isin(blank))


def is_quantity(y: ArrayLike) -> bool:
    """Whether labels that are given apart from their table measure a quantity, by `TableSpec`'s own rule."""
    labels = as_labels(y)
    return ColumnSpec.infer(labels.infer_objects()).is_quantity


def check_classes(y: ArrayLike) -> None:
    """Refuse a quantity, and a label with a single class. A Categorical is always classes."""
    labels = as_labels(y)
    distinct = labels[~cells.is_missing(labels)].unique()
    if is_quantity(labels):
        raise InputError(
            f"Labels must be classes; received a continuous label with {len(distinct):,} distinct values. "
            "Bin it first or, if they are classes, pass them as a Categorical."
        )
    if len(distinct) < 2:
        raise InputError(f"Labels must have at least two classes; received {distinct.tolist()}.")


def class_names(labels: pd.Series | None, rows: int) -> np.ndarray:
    """Each row's class as text. NO_CLASS where it is missing, and everywhere for None, as for a quantity."""
    if labels is None:
        return np.full(rows, NO_CLASS, object)
    if cells.flatten(labels)[1] is not None:
        labels = labels.map(cells.as_text)
    codes, distinct = pd.factorize(labels.to_numpy())
    return np.array([*map(cells.as_text, distinct), NO_CLASS], object)[codes]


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
