"""Out-of-fold class probabilities from four unlike learners, pooled by how well each predicts.

A label audit is as good as its model, and no one model suits every table: boosting finds thresholds, a forest finds
near-duplicates, a kernel finds smooth curves, and a linear model reads words and rare categories.
"""

import warnings

import numpy as np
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
_LEAF_CELLS_PER_TREE = 50_000
_LANDMARKS = 500
_SMOOTHING = 0.02


class Ensemble:
    """The learners, and `weights`, each one's exponent in the pool."""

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
        return 10 * np.square(weights - equal).sum() - pooled[rows, codes].sum(), slope + 20 * (weights - equal)

    return minimize(loss, equal, jac=True, bounds=[(0, None)] * len(votes), options={"maxiter": 20}).x


class _Forest:
    """Out-of-bag votes need no folds."""

    def fit_predict(self, views: Views, codes: np.ndarray, seed: int) -> np.ndarray:
        self._model = ExtraTreesClassifier(
            n_estimators=int(np.clip(1_000_000 // len(codes), 60, 200)),
            min_samples_leaf=2,
            max_features=int(2 * np.sqrt(views.compact.shape[1])) - 1,
            max_leaf_nodes=max(_LEAF_CELLS_PER_TREE // (codes.max() + 1), 500),
            bootstrap=True,
            oob_score=True,
            random_state=seed,
        )
        votes = self._model.fit(views.compact, codes).oob_decision_function_
        del self._model.oob_decision_function_
        return votes

    def predict(self, views: Views) -> np.ndarray:
        return self._model.predict_proba(views.compact)


class _Kernel:
    """Kernel ridge regression on the one-hot labels, whose leave-one-out predictions have a closed form."""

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
        return (self._prior + (x @ self._weights - leverage * targets) / (1 - leverage)).clip(0.01 * self._prior, 1)

    def predict(self, views: Views) -> np.ndarray:
        x = self._kernel.transform(views.dense.astype(float))
        return (self._prior + x @ self._weights).clip(0.01 * self._prior, 1)


class _Folded:
    """Cross-fits a model on one view, and keeps one fold's, so that other rows are judged as confidently as these."""

    def __init__(self, model: BaseEstimator, view: str) -> None:
        self._model, self._view = model, view

    def fit_predict(self, views: Views, codes: np.ndarray, seed: int) -> np.ndarray:
        x, votes = getattr(views, self._view), np.zeros((len(codes), codes.max() + 1))
        for train, test in StratifiedKFold(FOLDS, shuffle=True, random_state=seed).split(codes, codes):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)
                self._model.fit(x[train], codes[train])
            votes[test] = self._model.predict_proba(x[test])
        return votes

    def predict(self, views: Views) -> np.ndarray:
        return self._model.predict_proba(getattr(views, self._view))


def _learners(rows: int, classes: int, seed: int) -> list[_Forest | _Kernel | _Folded]:
    linear = LogisticRegression(C=0.3, max_iter=50) if classes <= _MOST_LOGISTIC_CLASSES else MultinomialNB(alpha=0.1)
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
    boosted = [_Folded(boosting, "compact")] if classes <= _MOST_BOOSTED_CLASSES else []
    return [_Forest(), _Kernel(), _Folded(linear, "sparse"), *boosted]
