"""The patterns in which a row can be corrupted, and how well each explains the evidence in its cells."""

from typing import NamedTuple

import numpy as np
from keras import ops

from picket_tfx.model.encoding.encoder import Tensor

CELL_SHARES = np.array([0.2, 0.5], "float32")  # The chances with which each cell is wrong, where several are.
PATTERNS = 1 + len(CELL_SHARES)


class PatternFits(NamedTuple):
    """What each pattern makes of some rows.

    Attributes:
        log_ratios: [PATTERNS, rows] the log of how many times likelier the row is under the pattern than if clean.
        blame: [PATTERNS, columns, rows] the chance that a cell is wrong, given the pattern.
    """

    log_ratios: Tensor
    blame: Tensor


def fit_patterns(evidence: Tensor) -> PatternFits:
    """From each cell's `evidence` [columns, rows], which is log r_j.

    With T columns, and r_j = p(cell j | noise) / p(cell j | the rest of its row), the likelihood ratios are:

        exactly one wrong cell:                     mean_j r_j
        each wrong with chance p, and one at least: (prod_j (1 - p + p r_j) - (1 - p)^T) / (1 - (1 - p)^T)
    """
    columns, shares = evidence.shape[0], CELL_SHARES[:, None, None]
    ratio = ops.exp(evidence)
    total = ops.sum(ratio, axis=0)
    cell_odds = ratio * (shares / (1 - shares))
    gain = ops.sum(ops.log1p(cell_odds), axis=1)
    some_wrong = -ops.expm1(-gain)
    log_none_wrong = columns * np.log1p(-shares[:, 0].astype(float))
    several = gain + ops.log(some_wrong) + (log_none_wrong - np.log(-np.expm1(log_none_wrong))).astype("float32")
    return PatternFits(
        ops.concatenate([ops.log(total / columns)[None], several], axis=0),
        ops.concatenate([(ratio / total)[None], cell_odds / (1 + cell_odds) / some_wrong[:, None]], axis=0),
    )
