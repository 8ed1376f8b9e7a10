"""The linear model behind leave-one-out, gradient size and influence.

It is a least-squares classifier, because removing a row from one has an exact closed form.
"""

import numpy as np

from picket_tfx.core.errors import InputError
from picket_tfx.importance.task import Task

DEFAULT_PENALTY = 1.0


class LinearModel:
    """Minimises |x W - one_hot(y)|^2 + penalty |W|^2, where x has a last column of ones.

    Attributes:
        weights: (features + 1, classes) W.
        residuals: (rows, classes) prediction less target.
        directions: (rows, features + 1) each row times the inverse of x'x + penalty I.
    """

    def __init__(self, task: Task, penalty: float = DEFAULT_PENALTY) -> None:
        if not penalty > 0:
            raise InputError(f"penalty must be above 0; received {penalty}.")
        self.x, self.x_validation = (np.c_[x, np.ones(len(x))] for x in (task.x, task.x_validation))
        classes = np.unique(task.y)
        targets = task.y[:, None] == classes
        self.directions = np.linalg.solve(self.x.T @ self.x + penalty * np.eye(self.x.shape[1]), self.x.T).T
        self.weights = self.directions.T @ targets
        self.residuals = self.x @ self.weights - targets
        self.validation_residuals = self.x_validation @ self.weights - (task.y_validation[:, None] == classes)

    def loss(self) -> float:
        """The mean squared error on the validation rows."""
        return float(np.square(self.validation_residuals).sum(axis=1).mean())

    def loss_gradient(self) -> np.ndarray:
        """The gradient of `loss` in the weights."""
        return 2 * self.x_validation.T @ self.validation_residuals / len(self.x_validation)

    def rise_on_removal(self, gradient: np.ndarray) -> np.ndarray:
        """(rows,) to first order, how far removing each row raises a quantity with this gradient in the weights."""
        return np.einsum("ik,ik->i", self.directions @ gradient, self.residuals)
