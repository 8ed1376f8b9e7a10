"""Whether a group's hit rate is above that of the other rows by more than chance."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlogy


def log_likelihood_ratio(hits: ArrayLike, size: ArrayLike, all_hits: float, all_size: float) -> np.ndarray:
    """Of one rate for the group and one for the rest, against one rate for all; 0 unless the group's is higher.

    With l(k, n) = k log(k / n) + (n - k) log(1 - k / n), it is

        l(hits, size) + l(all_hits - hits, all_size - size) - l(all_hits, all_size)

    Chance reaches x about once in exp(x).
    """
    group_hits, group_size = np.asarray(hits, dtype=float), np.asarray(size, dtype=float)
    apart = _log_likelihood(group_hits, group_size) + _log_likelihood(all_hits - group_hits, all_size - group_size)
    ratio = apart - _log_likelihood(all_hits, all_size)
    return np.where(group_hits * all_size > group_size * all_hits, ratio, 0.0)


def _log_likelihood(hits: np.ndarray | float, size: np.ndarray | float) -> np.ndarray:
    return xlogy(hits, hits) + xlogy(size - hits, size - hits) - xlogy(size, size)
