"""Some rows of a table, whether they come from a file or from tf.Example records."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

NO_NUMBER = -1


@dataclass(frozen=True)
class Problem:
    """Why a row cannot be read, and the column and value at fault if there is one."""

    reason: str
    column: str = ""
    value: str = ""


@dataclass(frozen=True)
class Batch:
    """Everything is in the rows' order.

    Attributes:
        frame: the cells, on a RangeIndex. An unreadable row is there too, with the cells that could be read.
        problems: position -> why that row is unreadable.
        numbers: each row's number in the table that Picket's reader read, or NO_NUMBER.
        ids: what names each row, as text: its key, else its number, else a hash of its record.
    """

    frame: pd.DataFrame
    problems: dict[int, Problem]
    numbers: np.ndarray
    ids: np.ndarray

    @property
    def readable(self) -> np.ndarray:
        """A mask of the rows that have no problem."""
        return ~self.frame.index.isin(list(self.problems))
