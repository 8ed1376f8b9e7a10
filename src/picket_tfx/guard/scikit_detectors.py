"""Victim detectors made of a scikit-learn classifier, such as the paper's logistic regression."""

import numpy as np
from sklearn.base import BaseEstimator, clone

from picket_tfx.guard.augment import VICTIM, WRONG
from picket_tfx.guard.detector import POOLED, TrainingSet

_LEAST_CHANCE = 1e-6  # A forest can answer exactly 0 or 1, whose log-odds are infinite.


class ScikitDetectors:
    """Copies of a scikit-learn classifier in the network's place. A SavedModel cannot carry them."""

    def __init__(self, estimator: BaseEstimator, training: TrainingSet, seed: int) -> None:
        features, detector, victim = training.features, training.detector, training.roles == VICTIM
        # Resampling stands in for weights, which not every classifier takes.
        drawn = training.draw(np.random.default_rng(seed), len(features))
        drawn = drawn[training.roles[drawn] != WRONG]
        unseeded = [
            name for name, value in estimator.get_params().items() if name.endswith("random_state") and value is None
        ]
        self.estimators = []
        for number in range(detector.max() + 1):
            own = drawn if number == POOLED else drawn[detector[drawn] == number]
            copy = clone(estimator).set_params(**dict.fromkeys(unseeded, seed))
            self.estimators.append(copy.fit(features[own], victim[own]))

    def __call__(self, features: np.ndarray, detector: np.ndarray) -> np.ndarray:
        features, detector = np.asarray(features), np.asarray(detector)
        log_odds = np.zeros(len(features), "float32")
        for number in np.unique(detector):
            estimator, own = self.estimators[number], detector == number
            if hasattr(estimator, "decision_function"):
                log_odds[own] = estimator.decision_function(features[own])
            else:
                chance = estimator.predict_proba(features[own])[:, 1].clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
                log_odds[own] = np.log(chance / (1 - chance))
        return np.c_[log_odds, log_odds]
