"""The size of each row's error gradient, which ActiveClean uses to choose rows to clean.

Krishnan et al., VLDB 2016. O(rows x features^2).
"""

import numpy as np
import pandas as pd

from picket_tfx.importance.linear_model import DEFAULT_PENALTY, LinearModel
from picket_tfx.importance.task import Task


def gradient_size(task: Task, penalty: float = DEFAULT_PENALTY) -> pd.DataFrame:
    """`score` is the norm of the gradient of the row's own loss in a linear model's weights."""
    model = LinearModel(task, penalty)
    return task.result(-2 * np.linalg.norm(model.x, axis=1) * np.linalg.norm(model.residuals, axis=1))
