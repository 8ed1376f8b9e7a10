"""Leave-one-out error, exact and without refitting, by the Sherman-Morrison formula.

O(rows x features^2).
"""

import numpy as np
import pandas as pd

from picket_tfx.importance.linear_model import DEFAULT_PENALTY, LinearModel
from picket_tfx.importance.task import Task


def leave_one_out(task: Task, penalty: float = DEFAULT_PENALTY) -> pd.DataFrame:
    """The rise in a linear model's validation loss when it is fitted without each row."""
    model = LinearModel(task, penalty)
    # Without row i the weights move by stretch[i] * outer(directions[i], residuals[i]), and the loss is quadratic.
    stretch = 1 / (1 - np.einsum("ij,ij->i", model.directions, model.x))
    curvature = model.x_validation.T @ model.x_validation / len(model.x_validation)
    bend = np.einsum("ij,ij->i", model.directions @ curvature, model.directions) * (model.residuals**2).sum(axis=1)
    return task.result(stretch * model.rise_on_removal(model.loss_gradient()) + stretch**2 * bend)
