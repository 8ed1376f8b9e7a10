"""What is learned from a sample before the network is: each column's vocabulary, axis and subword table."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from picket_tfx.model.encoding import raw, subwords
from picket_tfx.model.encoding.axis import Axis, fit_axis
from picket_tfx.table.spec import ColumnSpec, Kind, TableSpec

# Every column's tokens begin with these states; its recurring values follow.
MASKED, MISSING, OTHER, INVALID = range(4)
STATES = 4
_MOST_WORDS = 10_000
_MOST_RARE_WORDS = 1_000
_ORDER = {Kind.NUMERIC: 0, Kind.TIMESTAMP: 0, Kind.TEXT: 1, Kind.CATEGORICAL: 2}


@dataclass(frozen=True)
class Entry:
    """One column.

    Attributes:
        values: the values that have a token: words by falling frequency, or a number's spikes in order.
        rare: a sample of the words that have none. They are the negatives that stand for OTHER.
        distinct: how many different values the sample held.
        barred: [n, 2] the ranges in which a number is invalid.
    """

    spec: ColumnSpec
    values: np.ndarray
    distinct: int
    rare: np.ndarray | None = None
    table: np.ndarray | None = None
    axis: Axis | None = None
    barred: np.ndarray | None = None

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def kind(self) -> Kind:
        return self.spec.kind


@dataclass(frozen=True)
class Codebook:
    """The columns in the network's order: numbers, then text, then categories."""

    entries: tuple[Entry, ...]

    @classmethod
    def fit(
        cls,
        sample: pd.DataFrame,
        spec: TableSpec,
        seed: int,
        strays: Mapping[str, np.ndarray] | None = None,
        planted: np.ndarray | None = None,
    ) -> "Codebook":
        """`strays` are the ranges that `strays.find` gives. Neither they nor the `planted` rows shape an axis."""
        kinds = spec.kinds
        names = sorted(kinds, key=lambda name: (_ORDER[kinds[name]], name))
        ranges = dict.fromkeys(names, np.zeros((0, 2))) | dict(strays or {})
        planted = np.zeros(len(sample), bool) if planted is None else planted
        return cls(tuple(_fit_entry(sample[name], spec.columns[name], seed, ranges[name], planted) for name in names))

    @cached_property
    def names(self) -> list[str]:
        return [entry.name for entry in self.entries]

    @cached_property
    def specs(self) -> dict[str, ColumnSpec]:
        return {entry.name: entry.spec for entry in self.entries}

    @cached_property
    def axes(self) -> Axis:
        """Each field as an array over the numeric columns."""
        rows = [entry.axis for entry in self.entries if entry.axis]
        return Axis(*np.array(rows, float).reshape(-1, len(Axis._fields)).T)

    @cached_property
    def numeric(self) -> int:
        return sum(entry.axis is not None for entry in self.entries)

    @cached_property
    def text(self) -> int:
        return sum(entry.table is not None for entry in self.entries)

    @cached_property
    def offsets(self) -> np.ndarray:
        """Where each column's tokens start, then the number of all tokens."""
        return np.cumsum([0] + [STATES + len(entry.values) for entry in self.entries], dtype="int32")


def _fit_entry(column: pd.Series, spec: ColumnSpec, seed: int, strays: np.ndarray, planted: np.ndarray) -> Entry:
    if spec.kind.is_measure:
        values = spec.numbers(column)
        finite = np.abs(values) < 1e38
        axis, spikes, barred = fit_axis(values[finite & ~planted], strays)
        # Poison is known by the values that it repeats, so they keep their tokens.
        repeated, counts = np.unique(values[finite & planted], return_counts=True)
        values, spikes = values[finite], np.union1d(spikes, repeated[counts > 5])
        spikes = spikes[np.unique(spikes.astype("float32"), return_index=True)[1]]
        return Entry(spec, spikes, len(np.unique(values)), axis=axis, barred=barred)
    values = raw.read_words(column).per_row()
    values = values[values != b""]
    tally = pd.Series(values, dtype=object).value_counts(sort=False).sort_values(ascending=False, kind="stable")
    known = min(int((tally > 1).sum()), _MOST_WORDS)
    words = tally.index.to_numpy(object)
    if spec.kind == Kind.CATEGORICAL:
        return Entry(spec, words[:known], len(words))
    rare = words[known:][-_MOST_RARE_WORDS:]
    return Entry(spec, words[:known], len(words), rare, subwords.fit_table(values, seed))
