"""The findings table: a line for each row, with its score, its flag and the words that explain it."""

from enum import StrEnum

import numpy as np

TEXT_COLUMNS = ("reason", "column", "value", "suggestion")
# Fixed bins of the score, so that histograms add up. A bin holds (left, right], as a row is flagged above the cut-off.
# The two end bins also take whatever lies beyond them.
SCORE_EDGES = np.linspace(-100, 200, 601)


class RowKind(StrEnum):
    """The values of the column `kind`."""

    ORDINARY = ""
    CORRUPT = "corrupt"
    POISON = "poison"
    RARE = "rare"  # Remote but consistent, and not flagged.
    UNREADABLE = "unreadable"
    LABEL = "label"
