"""Out-of-fold class probabilities from four unlike learners, pooled by how well each predicts.

A label audit is as good as its model, and no one model suits every table: boosting finds thresholds, a forest finds
near-duplicates, a kernel finds smooth curves, and a linear model reads words and rare categories.
"""

import warnings
from collections.abc import Callable
from operator import attrgetter
from typing import Protocol, override

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import MultinomialNB

from picket_tfx.core import progress
from picket_tfx.importance.features import Views

FOLDS = 5
# Boosting and logistic regression cost a model per class.
_MOST_BOOSTED_CLASSES = 10
_MOST_LOGISTIC_CLASSES = 30
_LEAF_CELLS_PER_TREE = 50_000  # Each leaf stores a number for every class, so this bounds the forest's memory.
_LEAST_LEAVES = 500
_FOREST_ROW_VISITS = 1_000_000  # Rows times trees, which bounds the forest's time.
_LEAST_TREES, _MOST_TREES = 60, 200  # A row is out of bag in about a third of them.
_LANDMARKS = 500
_LEAST_SHARE_OF_PRIOR = 0.01  # Ridge regression can predict below 0, which has no logarithm.
_SMOOTHING = 0.02  # Spread over the classes, so that no learner has a veto.
_PULL_TO_EQUAL = 10  # The penalty on unequal exponents, in nats.
_LOGISTIC_ROW_WEIGHT = 0.3  # Against a ridge penalty of 1: the sparse view has many columns that few rows use.


class _Learner(Protocol):
    """Both methods give (rows, classes) probabilities from a model that never saw the row."""

    def fit_predict(self, views: Views, codes: np.ndarray, seed: int) -> np.ndarray: ...

    def predict(self, views: Views) -> np.ndarray: ...


class Ensemble:
    """The learners, and `weights`, each one's exponent in the pool.

    The pool's p(class) is proportional to prod_i p_i(class)^w_i.
    """

    def fit_predict(self, views: Views, codes: np.ndarray, seed: int) -> np.ndarray:
        """(rows, classes) probabilities from models that never saw the row. Every class needs FOLDS rows."""
        self._learners = _learners(len(codes), codes.max() + 1, seed)
        votes = []
        for learner in self._learners:
            votes.append(_log(learner.fit_predict(views, codes, seed)))
            progress.report("Auditing labels", len(votes), len(self._learners))
        self.weights = _pool_weights(np.stack(votes), codes)
        return softmax(np.tensordot(self.weights, votes, 1), axis=1)

    def predict(self, views: Views) -> np.ndarray:
        """(rows, classes) probabilities for rows that were not fitted on."""
        votes = [_log(learner.predict(views)) for learner in self._learners]
        return softmax(np.tensordot(self.weights, votes, 1), axis=1)


def _log(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities + _SMOOTHING / probabilities.shape[1], dtype=np.float32)


def _pool_weights(votes: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The exponents under which the labels are likeliest, drawn towards equal when rows are few."""
    rows, equal = np.arange(len(codes)), np.full(len(votes), 1 / len(votes))
    own = votes[:, rows, codes].sum(axis=1, dtype=float)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        pooled = log_softmax(np.tensordot(weights, votes, 1), axis=1)
        slope = np.tensordot(votes, np.exp(pooled), 2) - own
        penalty = _PULL_TO_EQUAL * np.square(weights - equal).sum()
        return penalty - pooled[rows, codes].sum(), slope + 2 * _PULL_TO_EQUAL * (weights - equal)

    return minimize(loss, equal, jac=True, bounds=[(0, None)] * len(votes), options={"maxiter": 20}).x


class _Forest(_Learner):
    """Out-of-bag votes need no folds."""

    @override
    def fit_predict(self, views: Views, codes: np.ndarray, seed: int) -> np.ndarray:
        self._model = ExtraTreesClassifier(
            n_estimators=int(np.clip(_FOREST_ROW_VISITS // len(codes), _LEAST_TREES, _MOST_TREES)),
            min_samples_leaf=2,
            max_features=int(2 * np.sqrt(views.compact.shape[1])) - 1,
            max_leaf_nodes=max(_LEAF_CELLS_PER_TREE // (codes.max() + 1), _LEAST_LEAVES),
            bootstrap=True,
            oob_score=True,
            random_state=seed,
        )
        votes = self._model.fit(views.compact, codes).oob_decision_function_
        del self._model.oob_decision_function_
        return votes

    @override
    def predict(self, views: Views) -> np.ndarray:
        return self._model.predict_proba(views.compact)


class _Kernel(_Learner):
    """Kernel ridge regression on the one-hot labels, whose leave-one-out predictions have a closed form.

    Without row i, of leverage h_i, its prediction is (fitted_i - h_i y_i) / (1 - h_i).
    """

    @override
    def fit_predict(self, views: Views, codes: np.ndarray, seed: int) -> np.ndarray:
        spread = max(float(views.dense.var(axis=0).sum()), 1e-6)
        self._kernel = Nystroem(gamma=1 / spread, n_components=min(_LANDMARKS, len(codes)), random_state=seed)
        x = self._kernel.fit_transform(views.dense.astype(float))
        targets = np.eye(codes.max() + 1)[codes]
        self._prior = targets.mean(axis=0)
        targets -= self._prior
        directions = x @ np.linalg.inv(x.T @ x + np.eye(x.shape[1]))
        self._weights = directions.T @ targets
        leverage = np.einsum("ij,ij->i", directions, x)[:, None]
        return self._probabilities((x @ self._weights - leverage * targets) / (1 - leverage))

    @override
    def predict(self, views: Views) -> np.ndarray:
        x = self._kernel.transform(views.dense.astype(float))
        return self._probabilities(x @ self._weights)

    def _probabilities(self, above_prior: np.ndarray) -> np.ndarray:
        return (self._prior + above_prior).clip(_LEAST_SHARE_OF_PRIOR * self._prior, 1)


class _Folded(_Learner):
    """Cross-fits a model on one view, and keeps one fold's, so that other rows are judged as confidently as these."""

    def __init__(self, model: BaseEstimator, view: Callable[[Views], np.ndarray | sparse.csr_matrix]) -> None:
        self._model, self._view = model, view

    @override
    def fit_predict(self, views: Views, codes: np.ndarray, seed: int) -> np.ndarray:
        x, votes = self._view(views), np.zeros((len(codes), codes.max() + 1))
        for train, test in StratifiedKFold(FOLDS, shuffle=True, random_state=seed).split(codes, codes):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)
                self._model.fit(x[train], codes[train])
            votes[test] = self._model.predict_proba(x[test])
        return votes

    @override
    def predict(self, views: Views) -> np.ndarray:
        return self._model.predict_proba(self._view(views))


def _linear_model(classes: int) -> BaseEstimator:
    if classes > _MOST_LOGISTIC_CLASSES:
        return MultinomialNB(alpha=0.1)
    # One weight on every class scales the loss as `C` does. scikit-learn 1.10 deprecates `C`, and 1.5 has no `alpha`.
    return LogisticRegression(class_weight=dict.fromkeys(range(classes), _LOGISTIC_ROW_WEIGHT), max_iter=50)


def _learners(rows: int, classes: int, seed: int) -> list[_Learner]:
    boosting = HistGradientBoostingClassifier(
        learning_rate=0.15,
        max_iter=60 if classes == 2 else 30,
        max_leaf_nodes=int(np.clip(np.sqrt(rows) / 6, 4, 31)),
        min_samples_leaf=int(np.clip(rows // 20, 2, 20)),
        l2_regularization=3,
        max_features=0.5,
        early_stopping=False,
        random_state=seed,
    )
    boosted = [_Folded(boosting, attrgetter("compact"))] if classes <= _MOST_BOOSTED_CLASSES else []
    return [_Forest(), _Kernel(), _Folded(_linear_model(classes), attrgetter("sparse")), *boosted]
