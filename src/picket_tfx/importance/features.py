"""Raw mixed rows as the matrices that scikit-learn's models and distances take."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from picket_tfx.core.errors import InputError
from picket_tfx.table import cells
from picket_tfx.table.frames import Rows, plain_frame, require_columns
from picket_tfx.table.spec import ColumnSpec, Kind, TableSpec

_MOST_FITTED_ROWS = 50_000
_BINS = 8
_DENSE_CATEGORIES = 32
_SPLIT_CATEGORIES = 8
_MOST_WORDS = 10_000
_TOPICS = 12
_LONGEST_TEXT = 2_000
_WORD = re.compile(r"\w+")


class Views(NamedTuple):
    """The same rows three ways, each (rows, width) of float32.

    Attributes:
        dense: for distances and kernels. Every column has about the same spread.
        compact: for trees. Few columns.
        sparse: for a linear model. Binned numbers, every repeated category, and words. Never negative.
    """

    dense: np.ndarray
    compact: np.ndarray
    sparse: sparse.csr_matrix


class Features:
    """An encoding of the features of `spec`, learned from `rows` without their labels."""

    def __init__(self, rows: Rows, spec: TableSpec) -> None:
        rows = plain_frame(rows)
        if len(rows) > _MOST_FITTED_ROWS:
            rows = rows.sample(_MOST_FITTED_ROWS, random_state=0)
        self._encoders = {
            name: _encoder(rows[name], column) for name, column in spec.require_features().features.items()
        }

    def views(self, rows: Rows) -> Views:
        rows = plain_frame(rows)
        require_columns(rows, self._encoders)
        if rows.empty:
            raise InputError("Expected at least one row; received none.")
        return _joined([encode(rows[name]) for name, encode in self._encoders.items()])


def _encoder(column: pd.Series, spec: ColumnSpec) -> Callable[[pd.Series], Views]:
    if spec.kind.is_measure:
        return _Numbers(column, spec)
    return _Text(column) if spec.kind == Kind.TEXT else _Categories(column)


def _joined(parts: list[Views]) -> Views:
    dense, compact, wide = zip(*parts, strict=True)
    return Views(
        np.hstack(dense, dtype=np.float32),
        np.hstack(compact, dtype=np.float32),
        sparse.hstack(wide, format="csr", dtype=np.float32),
    )


def _one_hot(codes: np.ndarray, width: int) -> sparse.csr_matrix:
    return sparse.csr_matrix((np.ones(len(codes), np.float32), codes, np.arange(len(codes) + 1)), (len(codes), width))


class _Numbers:
    """Numbers by their rank, so that no outlier or unit dominates. A stray word counts as missing."""

    def __init__(self, column: pd.Series, spec: ColumnSpec) -> None:
        self._spec = spec
        self._sorted = [np.sort(values[np.isfinite(values)]) for values in self._read(column)]
        self._has_gaps = len(self._sorted[0]) < len(column)

    def _read(self, column: pd.Series) -> list[np.ndarray]:
        """The column's numbers, then what follows from them: a time's hour and weekday. A list gives its mean."""
        numbers = self._spec.numbers(column)
        if self._spec.kind != Kind.TIMESTAMP:
            return [numbers]
        seconds = np.where(np.isfinite(numbers), numbers, np.nan) / self._spec.ticks_per_second
        return [seconds, seconds % 86400, (seconds // 86400 + 3) % 7]

    def __call__(self, column: pd.Series) -> Views:
        parts = []
        for values, known in zip(self._read(column), self._sorted, strict=True):
            missing = ~np.isfinite(values)
            rank = (known.searchsorted(values) + known.searchsorted(values, "right") + 1) / (2 * len(known) + 2)
            normal = np.where(missing, 0, ndtri(rank).clip(-3, 3))
            dense = np.column_stack([normal, missing] if self._has_gaps else [normal])
            bins = _one_hot(np.where(missing, _BINS, rank * _BINS).astype(int), _BINS + 1)
            wide = sparse.hstack([bins, np.column_stack([normal, -normal]).clip(0)])
            parts.append(Views(dense, np.where(missing, -4, normal)[:, None], wide))
        return _joined(parts)


def _distinct_text(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Each row's position among the column's distinct values, and those as text, with "" for missing."""
    if cells.flatten(column)[0] is not column:
        column = column.map(cells.as_text)
    codes, distinct = pd.factorize(column.to_numpy(object))
    return codes, pd.Index([*map(cells.as_text, distinct), ""], dtype=object)


class _Categories:
    """Values seen twice or more, commonest first. The rest share one last code."""

    def __init__(self, column: pd.Series) -> None:
        codes, distinct = _distinct_text(column)
        counts = distinct[codes].value_counts().sort_index().sort_values(ascending=False, kind="stable")
        self._known = counts.index[counts > 1][:_MOST_WORDS]

    def __call__(self, column: pd.Series) -> Views:
        return self.encode(*_distinct_text(column))

    def encode(self, positions: np.ndarray, distinct: pd.Index) -> Views:
        codes = self._known.get_indexer(distinct)[positions]
        codes[codes < 0] = len(self._known)
        wide = _one_hot(codes, len(self._known) + 1)
        dense = wide[:, : min(_DENSE_CATEGORIES, len(self._known))].toarray()
        return Views(dense, np.column_stack([np.log1p(codes), dense[:, 1:_SPLIT_CATEGORIES]]), wide)


def _words(text: str) -> list[str]:
    """Words, and their first letters, which carry stems and the areas of codes."""
    words = _WORD.findall(text[:_LONGEST_TEXT].lower())
    return words + [word[:3] + "-" for word in words if len(word) > 3]


class _Text:
    """A category, and the TF-IDF of its words, which the dense views take as a few topics."""

    _hasher = HashingVectorizer(analyzer=_words, n_features=2**18, alternate_sign=False, norm=None, binary=True)

    def __init__(self, column: pd.Series) -> None:
        self._whole = _Categories(column)
        positions, distinct = _distinct_text(column)
        counts = self._hasher.transform(distinct)[positions]
        rows = counts.getnnz(axis=0)
        self._words = np.argsort(-rows, kind="stable")[: np.clip((rows > 1).sum(), 1, _MOST_WORDS)]
        self._rarity = sparse.diags(1 + np.log((1 + len(column)) / (1 + rows[self._words])))
        self._topics = randomized_svd(self._weigh(counts), _TOPICS, n_iter=2, random_state=0)[2].T

    def _weigh(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        return normalize(counts[:, self._words] @ self._rarity)

    def __call__(self, column: pd.Series) -> Views:
        positions, distinct = _distinct_text(column)
        words = self._weigh(self._hasher.transform(distinct))[positions]
        topics = words @ self._topics
        return _joined([self._whole.encode(positions, distinct), Views(2 * topics, topics, 2 * words)])
