"""Digits that name things, where reading them as numbers would lose what tells them apart."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from picket_tfx.table.distinct import Distinct
from picket_tfx.table.spellings import matches

_TOO_LONG_FOR_A_FLOAT_OR_A_TELEPHONE = r"^(\d{16,}|\+\d{7,})$"
_PADDED = r"^0\d+$"
_FIXED_WIDTH = r"^\d{3,}$"
_VERSION = r"^\d+\.(0|[1-9]\d*)$"  # No version is spelled like 3.05.
_MOST, _NEARLY_ALL, _MORE_THAN_SLIPS = 0.5, 0.9, 0.05
_LEAST_TWIN_RATIO = 0.1  # A second spelling that is rarer than this beside the first is a slip.


def are_codes(distinct: Distinct, numbers: np.ndarray, counts: np.ndarray) -> bool:
    """Whether a column's `numbers` are long ids, telephone numbers, padded codes such as 00501, or versions."""
    counts = np.where(np.isnan(numbers), 0, counts)
    is_long = matches(distinct.texts, _TOO_LONG_FOR_A_FLOAT_OR_A_TELEPHONE)
    return _share(is_long, counts) > _MOST or _are_padded(distinct, counts) or _are_versions(distinct, numbers, counts)


def _are_padded(distinct: Distinct, counts: np.ndarray) -> bool:
    """Whether many start with a zero, or nearly all are as wide as one that does."""
    padded = matches(distinct.texts, _PADDED) & (counts > 0)
    if not padded.any():
        return False
    widths = pc.binary_length(distinct.texts).to_numpy()
    as_wide = np.isin(widths, widths[padded]) & matches(distinct.texts, _FIXED_WIDTH)
    return _share(padded, counts) > _MORE_THAN_SLIPS or _share(as_wide, counts) > _NEARLY_ALL


def _are_versions(distinct: Distinct, numbers: np.ndarray, counts: np.ndarray) -> bool:
    """Whether 3.1 and 3.10 are two values: both are common, and at most half of the numbers have such a twin."""
    used = counts > 0
    if not matches(distinct.texts, _VERSION)[used].all():
        return False
    spellings = pd.Series(counts[used]).groupby(numbers[used]).agg(["size", "min", "max"])
    twins = (spellings["size"] > 1) & (spellings["min"] >= _LEAST_TWIN_RATIO * spellings["max"])
    return bool(0 < twins.sum() <= (len(spellings) + 1) // 2)


def _share(chosen: np.ndarray, counts: np.ndarray) -> float:
    return float(counts[chosen].sum() / counts.sum())
