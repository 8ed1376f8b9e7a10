"""Cells and periods that other rows vouch for.

A network that stops training on a rare group soon finds all of it wrong, and never lets it back in. What tells such a
group from noise is that its rows agree: its unusual value comes with one other value, far more often than by chance.
"""

import itertools

import numpy as np
import pandas as pd

from picket_tfx.model.encoding.codebook import MASKED, MISSING, OTHER, STATES, Codebook
from picket_tfx.model.encoding.encoder import Encoded

_BINS = 16
_PERIODS = 32
_LIFT = 4
_SURPRISE = 7
_SORTINGS, _SORTED_COLUMNS = 6, 12
_FEWEST_COPIES = 10  # A handful of near-copies cannot tell which columns are free to differ.


def vouched_cells(rows: Encoded, groups: np.ndarray) -> np.ndarray:
    """[rows, columns]: whether the cell's value and another of its row mostly occur together."""
    count, columns = rows.tokens.shape
    codes = [_codes(rows, column) for column in range(columns)]
    sizes = [np.bincount(own) for own in codes]
    vouched: np.ndarray = np.zeros((columns, count), bool)
    for group in groups:
        for left, right in itertools.combinations(group[group < columns], 2):
            width = len(sizes[right])
            pair = codes[left] * width + codes[right]
            pairs, place = np.arange(len(sizes[left]) * width), pair
            if len(pairs) > count:
                pairs, place = np.unique(pair, return_inverse=True)
            # All counts leave out the row itself.
            both = np.bincount(place, minlength=len(pairs)) - 1
            first, second = sizes[left][pairs // width] - 1, sizes[right][pairs % width] - 1
            lift = np.maximum(both, 1) * count / np.maximum(first * second, 1)
            agree = (both >= np.maximum(2, np.minimum(first, second) / 2)) & (lift > _LIFT)
            vouched[[left, right]] |= (agree & (both * (np.log(lift) - 1) > _SURPRISE))[place]
    return vouched.T & (rows.tokens != MASKED)


def repeated_cells(rows: Encoded) -> np.ndarray:
    """[rows, columns]: the cells that a row shares with a near-copy, such as another order of the same customer.

    A network memorises the repeated rows that it is shown, and so finds the others wrong. Noise does not repeat itself,
    so what two rows share must be most of a row's surprise, and too much to share by chance. The columns in which
    near-copies mostly differ, such as each order's price, count as shared: a difference there is no sign of an error.
    """
    count, columns = rows.tokens.shape
    values = np.concatenate([rows.numbers, rows.text[:, :, 0]], axis=1).view("uint32")
    codes, surprise = np.empty((columns, count), "int32"), np.empty((columns, count), "float32")
    for column, tokens in enumerate(rows.tokens.T.astype("int64")):
        codes[column] = pd.factorize((tokens << 32) + (values[:, column] if column < values.shape[1] else 0))[0]
        surprise[column] = np.log(count / np.bincount(codes[column]))[codes[column]]
    needed = np.maximum(0.7 * surprise.sum(axis=0), 3 * np.log(count))
    rng, repeated = np.random.default_rng(0), np.zeros((columns, count), bool)
    for _ in range(_SORTINGS):
        # Sorted by a few columns that they agree on, near-copies lie side by side.
        order = np.lexsort(codes[rng.permutation(columns)[:_SORTED_COLUMNS]])
        for own, other in ((order[1:], order[:-1]), (order[:-1], order[1:])):
            shared = codes[:, own] == codes[:, other]
            repeated[:, own] |= shared & ((surprise[:, own] * shared).sum(axis=0) > needed[own])
    has_copy, sharing = repeated.any(axis=0), repeated.sum(axis=1)
    repeated[sharing + _FEWEST_COPIES < has_copy.sum() / 2] = has_copy
    return repeated.T


class UncommonValues:
    """Values that a review has mostly left out, though their rows are otherwise as sound as any.

    Noise comes with other odd cells; a gap does not, nor does an exception in a column of mostly one value, such as a
    refund among zeros. In other columns such a value may be a default, or a number in the wrong unit.
    """

    def __init__(self, rows: Encoded, codebook: Codebook) -> None:
        self._tokens, size = rows.tokens + codebook.offsets[:-1], codebook.offsets[-1]
        self._column = column = np.repeat(np.arange(len(codebook.names)), np.diff(codebook.offsets))
        self._holders, state = self._total(1), np.arange(size) - codebook.offsets[column]
        mostly_one = np.bincount(column, (state >= STATES) & (self._holders > len(self._tokens) / 2))[column] > 0
        is_value = mostly_one & ((state >= STATES) | ((state == OTHER) & (column < codebook.numeric)))
        self._credible, self._lost = is_value | (state == MISSING), np.zeros(size, bool)
        # Noise in any of its rows joins the numbers that have no token, and hardly any one value.
        self._leeway = np.where(state == OTHER, 2, 1.15)

    def cells(self, trust: np.ndarray, suspicion: np.ndarray) -> np.ndarray:
        """[rows, columns]: which cells hold one, after a review that gave this `trust` and `suspicion`."""
        self._lost |= self._total(trust[:, None]) < self._holders / 2
        usual = self._holders * suspicion.mean(axis=0)[self._column]
        sound = self._total(suspicion) <= self._leeway * usual + 2 * np.sqrt(usual)
        return (self._credible & self._lost & sound)[self._tokens]

    def _total(self, of_cells: np.ndarray | int) -> np.ndarray:
        return np.bincount(
            self._tokens.ravel(), np.broadcast_to(of_cells, self._tokens.shape).ravel(), len(self._column)
        )


def in_lost_period(rows: Encoded, codebook: Codebook, trust: np.ndarray) -> np.ndarray:
    """The rows of each busy stretch of time that is mostly left out. Times change, and a new tariff is no error."""
    lost = np.zeros(len(trust), bool)
    for column in (index for index, entry in enumerate(codebook.entries) if entry.kind == "timestamp"):
        dated = np.flatnonzero((rows.tokens[:, column] == OTHER) | (rows.tokens[:, column] >= STATES))
        if len(dated) >= 10 * _PERIODS:
            times = rows.numbers[dated, column]
            edges = np.quantile(times, np.linspace(0, 1, _PERIODS + 1))
            period = np.searchsorted(edges[1:-1], times)
            kept = np.bincount(period, trust[dated], _PERIODS) / np.bincount(period, minlength=_PERIODS).clip(1)
            lost[dated] |= ((kept < 0.5) & (np.diff(edges) <= 4 * np.median(np.diff(edges))))[period]
    return lost


def _codes(rows: Encoded, column: int) -> np.ndarray:
    """The column's tokens, with the numbers that have none in bins of equal size."""
    codes = rows.tokens[:, column].astype(np.int64)
    if column < rows.numbers.shape[1] and (other := codes == OTHER).sum() > 6 * _BINS:
        numbers = rows.numbers[other, column]
        codes[other] = codes.max() + 1 + np.searchsorted(np.quantile(numbers, np.arange(1, _BINS) / _BINS), numbers)
    return codes
