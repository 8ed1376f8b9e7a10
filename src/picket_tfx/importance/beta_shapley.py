"""Beta Shapley values: Shapley values that favour small subsets, where a row's effect is clearest.

Kwon and Zou, AISTATS 2022. At most permutations x rows fits; about half of that by default.
"""

import numpy as np
import pandas as pd
from scipy.stats import betabinom
from sklearn.base import BaseEstimator

from picket_tfx.core.errors import InputError
from picket_tfx.importance.marginals import weighted_marginals
from picket_tfx.importance.task import Task

_NEGLIGIBLE_WEIGHT = 1e-4


def beta_shapley(
    task: Task,
    model: BaseEstimator,
    alpha: float = 16,
    beta: float = 1,
    permutations: int = 100,
    min_rows: int = 1,
    random_state: int | None = 0,
) -> pd.DataFrame:
    """Each row's mean gain in `model`'s validation accuracy, over subsets of beta-binomial size.

    A larger `alpha` favours small subsets, and `alpha = beta = 1` is the Shapley value. `weighted_marginals` explains
    the other arguments.
    """
    if not (alpha > 0 and beta > 0):
        raise InputError(f"alpha and beta must be above 0; received {alpha} and {beta}.")
    rows = len(task.y)
    chances = betabinom.pmf(np.arange(rows), rows - 1, beta, alpha)
    weights = rows * chances[: np.searchsorted(np.cumsum(chances), 1 - _NEGLIGIBLE_WEIGHT) + 1]
    return task.result(weighted_marginals(task, model, weights, permutations, 0, min_rows, random_state))
