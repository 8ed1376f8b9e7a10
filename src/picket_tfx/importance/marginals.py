"""What each row adds to a model's accuracy as rows join in random order: the samples behind Monte Carlo values."""

import numpy as np
from sklearn.base import BaseEstimator, clone

from picket_tfx.core import progress
from picket_tfx.core.errors import InputError
from picket_tfx.importance.task import Task

# One lucky small subset must not end a permutation.
_SETTLED_STEPS = 5


def weighted_marginals(
    task: Task,
    model: BaseEstimator,
    weights: np.ndarray,
    permutations: int,
    tolerance: float,
    min_rows: int,
    random_state: int | None,
) -> np.ndarray:
    """(rows,) the mean gain in validation accuracy when each row joins, times the weight of the place it joined at.

    Args:
        task: the rows to value. With none of them, accuracy is that of a uniform guess.
        model: a scikit-learn classifier.
        weights: the weight of each place in a permutation. Rows after the last weight gain nothing.
        permutations: how many orders to try.
        tolerance: a permutation ends once accuracy stays nearer than this to that of all rows.
        min_rows: the fewest rows that `model` can be fitted on. Fewer predict their commonest label.
        random_state: the seed of the orders.
    """
    if permutations < 1:
        raise InputError(f"permutations must be at least 1; received {permutations}.")
    rng = np.random.default_rng(random_state)
    full = _accuracy(task, model, np.arange(len(task.y)), min_rows)
    total = np.zeros(len(task.y))
    for done in range(permutations):
        order = rng.permutation(len(task.y))
        before, settled = 1 / len(np.unique(task.y)), 0
        for place, weight in enumerate(weights):
            after = _accuracy(task, model, np.sort(order[: place + 1]), min_rows)
            total[order[place]] += weight * (after - before)
            before = after
            settled = settled + 1 if abs(after - full) < tolerance else 0
            if settled == _SETTLED_STEPS:
                break
        progress.report("Sampling permutations", done + 1, permutations)
    return total / permutations


def _accuracy(task: Task, model: BaseEstimator, rows: np.ndarray, min_rows: int) -> float:
    classes, counts = np.unique(task.y[rows], return_counts=True)
    if len(rows) < min_rows or len(classes) == 1:
        predicted = classes[counts.argmax()]
    else:
        predicted = clone(model).fit(task.x[rows], task.y[rows]).predict(task.x_validation)
    return float(np.mean(predicted == task.y_validation))
