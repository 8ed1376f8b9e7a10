"""Influence functions: the slope of the validation loss as a row's weight falls.

Koh and Liang, ICML 2017. O(rows x features^2).
"""

import pandas as pd

from picket_tfx.importance.linear_model import DEFAULT_PENALTY, LinearModel
from picket_tfx.importance.task import Task


def influence(task: Task, penalty: float = DEFAULT_PENALTY) -> pd.DataFrame:
    """The first-order rise in a linear model's validation loss on removing each row."""
    model = LinearModel(task, penalty)
    return task.result(model.rise_on_removal(model.loss_gradient()))
