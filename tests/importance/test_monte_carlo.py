from math import comb

import numpy as np
import pytest
from scipy.special import beta
from sklearn.base import BaseEstimator
from sklearn.neighbors import KNeighborsClassifier

from picket_tfx.importance.beta_shapley import beta_shapley
from picket_tfx.importance.tmc_shapley import tmc_shapley
from tests.importance.brute_force import neighbour_score, semivalues, tiny_task

TASK = tiny_task(rows=5, validation_rows=12, classes=2, seed=2)


class Nearest(BaseEstimator):
    """One neighbour, without scikit-learn's input checks, which would dominate thousands of tiny fits."""

    fits = 0

    def fit(self, x, y):
        Nearest.fits += 1
        self.x_, self.y_ = x, y
        return self

    def predict(self, x):
        return self.y_[((x[:, None] - self.x_) ** 2).sum(axis=2).argmin(axis=1)]


def accuracy(rows):
    return neighbour_score(TASK, rows, 1) if rows else 0.5


def test_tmc_shapley_approaches_brute_force():
    values = tmc_shapley(TASK, Nearest(), permutations=1000, tolerance=0)["value"]
    np.testing.assert_allclose(values, semivalues(accuracy, 5), atol=0.015)
    assert values.sum() == pytest.approx(accuracy(list(range(5))) - 0.5)


def test_beta_shapley_approaches_brute_force():
    chances = [comb(4, size) * beta(size + 1, 4 - size + 4) / beta(4, 1) for size in range(5)]
    expected = semivalues(accuracy, 5, chances)
    assert np.abs(expected - semivalues(accuracy, 5)).max() > 0.015
    np.testing.assert_allclose(beta_shapley(TASK, Nearest(), 4, 1, permutations=2000)["value"], expected, atol=0.01)


def test_truncation_saves_fits():
    Nearest.fits = 0
    tmc_shapley(tiny_task(100, 50, classes=2), Nearest(), permutations=5, tolerance=0.1)
    assert Nearest.fits < 250


def test_a_model_that_needs_several_rows_is_given_them():
    task = tiny_task(10, 12, classes=2)
    model = KNeighborsClassifier(3)
    values = tmc_shapley(task, model, permutations=2, tolerance=0, min_rows=3)["value"]
    assert values.sum() == pytest.approx(model.fit(task.x, task.y).score(task.x_validation, task.y_validation) - 0.5)
