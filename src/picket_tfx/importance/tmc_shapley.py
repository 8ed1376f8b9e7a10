"""Truncated Monte Carlo Shapley values, for any scikit-learn classifier.

Ghorbani and Zou, ICML 2019. At most permutations x rows fits.
"""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from picket_tfx.importance.marginals import weighted_marginals
from picket_tfx.importance.task import Task


def tmc_shapley(
    task: Task,
    model: BaseEstimator,
    permutations: int = 100,
    tolerance: float = 0.01,
    min_rows: int = 1,
    random_state: int | None = 0,
) -> pd.DataFrame:
    """Each row's share of `model`'s validation accuracy above chance. `weighted_marginals` explains the arguments."""
    weights = np.ones(len(task.y))
    return task.result(weighted_marginals(task, model, weights, permutations, tolerance, min_rows, random_state))
