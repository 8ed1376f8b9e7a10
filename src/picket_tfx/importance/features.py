"""Raw mixed rows as the matrices that scikit-learn's models and distances take."""

import re
from collections.abc import Callable
from typing import NamedTuple, Self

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
_BINS = 8  # Of equal counts, which let a linear model bend.
_MOST_DEVIATIONS = 3  # Normal scores stop here, so that the ends of a long column do not dominate distances.
_BELOW_EVERY_NUMBER = -_MOST_DEVIATIONS - 1  # Where trees see a gap, so that one split sets it apart.
_DENSE_CATEGORIES = 32  # The commonest categories, which get a column each in the dense view.
_SPLIT_CATEGORIES = 8  # The same for trees, which reach the others by their frequency rank.
_MOST_WORDS = 10_000
_TOPICS = 12
_LONGEST_TEXT = 2_000
_STEM_LETTERS = 3
_TEXT_SCALE = 2  # A text's words have norm 1, which would count for less than one change of category.
_SECONDS_PER_DAY = 86_400
_WEEKDAY_OF_EPOCH = 3  # 1 January 1970 was a Thursday.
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
    """Numbers by their rank, so that no outlier or unit dominates. A stray word counts as missing.

    A value's quantile is its mid-rank among the n fitted values, (below + not above + 1) / (2 n + 2). One binary search
    gives both its normal score and its bin. scikit-learn's QuantileTransformer with KBinsDiscretizer takes 1.2 times as
    long on 30,000 rows, 2.7 times on batches of 250, and 3.5 to 6 times on wide and small tables.
    """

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
        days, time_of_day = np.divmod(seconds, _SECONDS_PER_DAY)
        return [seconds, time_of_day, (days + _WEEKDAY_OF_EPOCH) % 7]

    def __call__(self, column: pd.Series) -> Views:
        parts = []
        for values, known in zip(self._read(column), self._sorted, strict=True):
            missing = ~np.isfinite(values)
            quantile = (known.searchsorted(values) + known.searchsorted(values, "right") + 1) / (2 * len(known) + 2)
            normal = np.where(missing, 0, ndtri(quantile).clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS))
            dense = np.column_stack([normal, missing] if self._has_gaps else [normal])
            bins = _one_hot(np.where(missing, _BINS, quantile * _BINS).astype(int), _BINS + 1)
            wide = sparse.hstack([bins, np.column_stack([normal, -normal]).clip(0)])
            parts.append(Views(dense, np.where(missing, _BELOW_EVERY_NUMBER, normal)[:, None], wide))
        return _joined(parts)


class _Factorized(NamedTuple):
    """A column's `distinct` values as text, with "" for missing, and each row's position among them."""

    positions: np.ndarray
    distinct: pd.Index

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        if cells.flatten(column)[0] is not column:
            column = column.map(cells.as_text)
        positions, distinct = pd.factorize(column.to_numpy(object))
        return cls(positions, pd.Index([*map(cells.as_text, distinct), ""], dtype=object))


class _Categories:
    """Values seen twice or more, commonest first. The rest share one last code.

    scikit-learn's OneHotEncoder takes 1.3 times as long on large and wide tables, 2.3 times on small ones, and 3.7
    times on batches of 250 rows.
    """

    def __init__(self, column: pd.Series) -> None:
        positions, distinct = _Factorized.of(column)
        counts = distinct[positions].value_counts().sort_index().sort_values(ascending=False, kind="stable")
        self._known = counts.index[counts > 1][:_MOST_WORDS]

    def __call__(self, column: pd.Series) -> Views:
        return self.encode(_Factorized.of(column))

    def encode(self, column: _Factorized) -> Views:
        codes = self._known.get_indexer(column.distinct)[column.positions]
        codes[codes < 0] = len(self._known)
        wide = _one_hot(codes, len(self._known) + 1)
        dense = wide[:, : min(_DENSE_CATEGORIES, len(self._known))].toarray()
        return Views(dense, np.column_stack([np.log1p(codes), dense[:, 1:_SPLIT_CATEGORIES]]), wide)


def _words(text: str) -> list[str]:
    """Words, and their first letters, which carry stems and the areas of codes."""
    words = _WORD.findall(text[:_LONGEST_TEXT].lower())
    return words + [word[:_STEM_LETTERS] + "-" for word in words if len(word) > _STEM_LETTERS]


class _Text:
    """A category, and the TF-IDF of its words, which the dense views take as a few topics.

    A word that is in m of n rows weighs 1 + log((1 + n) / (1 + m)), and each row has norm 1. TfidfTransformer computes
    the same, and takes 1.4 times as long on batches of 250 rows. TfidfVectorizer with TruncatedSVD takes 1.1 to 1.4
    times as long on any table, and 2.3 times on a long column of recurring texts, which are split only once here.
    """

    _hasher = HashingVectorizer(analyzer=_words, n_features=2**18, alternate_sign=False, norm=None, binary=True)

    def __init__(self, column: pd.Series) -> None:
        self._whole = _Categories(column)
        texts = _Factorized.of(column)
        counts = self._hasher.transform(texts.distinct)[texts.positions]
        rows_with_word = counts.getnnz(axis=0)
        recurring = np.count_nonzero(rows_with_word > 1)
        self._words = np.argsort(-rows_with_word, kind="stable")[: np.clip(recurring, 1, _MOST_WORDS)]
        self._idf = sparse.diags(1 + np.log((1 + len(column)) / (1 + rows_with_word[self._words])))
        *_, components = randomized_svd(self._tfidf(counts), _TOPICS, n_iter=2, random_state=0)
        self._topics = components.T

    def _tfidf(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        return normalize(counts[:, self._words] @ self._idf)

    def __call__(self, column: pd.Series) -> Views:
        texts = _Factorized.of(column)
        words = self._tfidf(self._hasher.transform(texts.distinct))[texts.positions]
        topics = words @ self._topics
        return _joined([self._whole.encode(texts), Views(_TEXT_SCALE * topics, topics, _TEXT_SCALE * words)])
