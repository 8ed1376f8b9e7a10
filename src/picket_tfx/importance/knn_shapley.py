"""Exact Shapley values for a nearest-neighbour classifier.

Jia et al., VLDB 2019. O(validation rows x rows x (features + log rows)) time, and O(rows) memory.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from picket_tfx.core.errors import InputError
from picket_tfx.importance.task import Task

DEFAULT_NEIGHBOURS = 5
_PAIRS_PER_CHUNK = 2**18
_LEAST_CHUNK = 8


class DistanceKeys(NamedTuple):
    """For some validation rows, integer `keys` (chunk, training rows) that sort as distances do, and their `labels`."""

    keys: np.ndarray
    labels: np.ndarray


def knn_shapley(task: Task, neighbours: int = DEFAULT_NEIGHBOURS) -> pd.DataFrame:
    """Each row's share of the validation score: the part of the nearest `neighbours` that have the right label."""
    if neighbours < 1:
        raise InputError(f"neighbours must be at least 1; received {neighbours}.")
    total = np.zeros(len(task.y))
    for keys, wanted in distance_keys(task):
        order = nearest_first(keys, len(task.y))
        total += summed_values(order, task.y[order] == wanted[:, None], neighbours)
    return task.result(total / len(task.y_validation))


def distance_keys(task: Task) -> Iterator[DistanceKeys]:
    """The distances from every validation row, a chunk at a time.

    A key is a squared distance whose last bits are replaced by the row's number. Sorting keys is several times as fast
    as `argsort`, and equal distances go to the earlier row.
    """
    rows = len(task.y)
    centre = task.x.mean(axis=0, dtype=float)
    x = task.x - centre
    norms, numbers = np.einsum("ij,ij->i", x, x), np.arange(rows)
    step = max(_LEAST_CHUNK, _PAIRS_PER_CHUNK // rows)
    for start in range(0, len(task.y_validation), step):
        chunk = task.x_validation[start : start + step] - centre
        distances = (-2 * chunk) @ x.T
        distances += norms
        distances += np.einsum("ij,ij->i", chunk, chunk)[:, None]
        keys = np.maximum(distances, 0, out=distances).view(np.int64)
        keys &= ~_number_bits(rows)
        keys |= numbers
        yield DistanceKeys(keys, task.y_validation[start : start + step])


def nearest_first(keys: np.ndarray, rows: int) -> np.ndarray:
    """The row numbers in `keys`, nearest first. Overwrites `keys`."""
    keys.sort(axis=1)
    keys &= _number_bits(rows)
    return keys


def summed_values(players: np.ndarray, right: np.ndarray, neighbours: int) -> np.ndarray:
    """Each player's value, summed over validation rows.

    The player at rank i is worth the sum over j >= i of (right[j] - right[j + 1]) / max(neighbours, j).

    Args:
        players: (validation rows, players) the players' numbers, nearest first.
        right: the same shape: whether that player has the validation row's label.
        neighbours: how many players vote.
    """
    steps = np.diff(right.view(np.int8), axis=1, append=np.int8(0))
    terms: np.ndarray = steps * (-1 / np.maximum(neighbours, np.arange(1, players.shape[1] + 1)))
    np.cumsum(terms[:, ::-1], axis=1, out=terms[:, ::-1])
    return np.bincount(players.ravel(), terms.ravel())


def _number_bits(rows: int) -> int:
    return (1 << rows.bit_length()) - 1
