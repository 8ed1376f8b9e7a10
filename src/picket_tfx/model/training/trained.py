"""What a preset learns from, and what comes of it."""

from dataclasses import dataclass
from typing import NotRequired, TypedDict

import numpy as np
import pandas as pd

from picket_tfx.model.scoring.scorer import Scorer
from picket_tfx.table.spec import TableSpec


@dataclass(frozen=True)
class Sample:
    """Rows in random order, and a code for each one's class: all 0 where there are no classes."""

    rows: pd.DataFrame
    classes: np.ndarray
    spec: TableSpec


class Checkpoint(TypedDict):
    """The state of training at one step: the mean loss, and the shares left out and thought corrupted."""

    step: int
    loss: float
    left_out: float
    corrupted: NotRequired[float]


@dataclass(frozen=True)
class Trained:
    scorer: Scorer
    dependencies: pd.DataFrame
    history: list[Checkpoint]
