"""A fitted guard: from clean rows and a classifier to detectors and a threshold, and from queries to verdicts."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import tensorflow as tf
from sklearn.base import BaseEstimator

from picket_tfx.core import progress
from picket_tfx.core.errors import InputError
from picket_tfx.core.text import listed
from picket_tfx.guard import calibration
from picket_tfx.guard.augment import VICTIM, Classify, Clean, augment
from picket_tfx.guard.classifier import Classifier
from picket_tfx.guard.detector import MOST_LOG_ODDS, POOLED, Detector, TrainingSet, choose_detectors, train_network
from picket_tfx.guard.features import Features
from picket_tfx.guard.scikit_detectors import ScikitDetectors
from picket_tfx.model.encoding.encoder import Encoded
from picket_tfx.model.model import PicketModel
from picket_tfx.model.scoring.judge import Judgement
from picket_tfx.model.training.devices import Hardware
from picket_tfx.table import cells
from picket_tfx.table.editing import Edit, put
from picket_tfx.table.spec import ColumnSpec

CHANGES = " is suspect, and repairing the row changes the prediction"
SWAYS = " is suspect, and may have swayed the prediction"
_LEAST_ROWS = 10
_LEAST_VICTIMS = 20
_MOST_CALIBRATION_ROWS = 20_000
_AUGMENTED_ROWS, _AUGMENTED_CELLS = 90_000, 3_000_000
_LEAST_AUGMENTED_ROWS = 3000
_AUGMENTED_PER_CLEAN_ROW = 60
_CHUNK_CELLS = 200_000


class Verdict[Array](NamedTuple):
    """Each [rows]: the detector's log-odds, the cell most to blame, and whether repair changes the prediction."""

    log_odds: Array
    column: Array
    changed: Array


class Evidence(NamedTuple):
    """Encoded `rows`, Picket's judgement of them, and their class scores as they are and as `repaired`."""

    rows: Encoded
    judged: Judgement
    scores: np.ndarray
    repaired: np.ndarray


@dataclass
class Guard:
    """All that judges a query, apart from the classifier.

    Attributes:
        detectors: for each class, the number of its detector.
        detector: None if the classifier never flipped, and then no query is a victim.
        threshold: the log-odds above which a query is flagged.
        notes: what the user should know about this fit.
    """

    features: Features
    detectors: np.ndarray
    detector: Detector | None = None
    scale: calibration.Scale = field(default_factory=calibration.Scale)
    threshold: float = 0.0
    victims: int = 0
    calibration_rows: int = 0
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        features = self.features

        def repairs(rows: Encoded, judged: Judgement) -> Any:
            return features.repairs(rows, features.blamed(rows, judged))

        self._repairs = tf.function(repairs, autograph=False, reduce_retracing=True)

    def detect(self, rows: Encoded, judged: Judgement, scores: tf.Tensor, repaired: tf.Tensor) -> tf.Tensor:
        """[rows, 2]: the uncalibrated log-odds, from the detector of each row's predicted class."""
        assert self.detector is not None
        detector = tf.gather(self.detectors, tf.argmax(scores, axis=1))
        return self.detector(self.features(rows, judged, scores, repaired), detector)

    def verdict(self, rows: Encoded, judged: Judgement, scores: tf.Tensor, repaired: tf.Tensor) -> Verdict[tf.Tensor]:
        """A TensorFlow graph, unless the detector is scikit-learn's."""
        predicted = tf.argmax(scores, axis=1)
        if self.detector is None:
            log_odds = tf.fill(tf.shape(predicted), -float(MOST_LOG_ODDS))
        else:
            log_odds = self.scale(self.detect(rows, judged, scores, repaired))
        return Verdict(log_odds, self.features.culprit(rows, judged), predicted != tf.argmax(repaired, axis=1))

    def examine(self, frame: pd.DataFrame, scores: np.ndarray, classify: Classify) -> Verdict[np.ndarray]:
        """The verdicts, as NumPy arrays, on rows with these class `scores`."""
        parts = [self.verdict(*part) for part in self.evidence(frame, scores, classify)]
        return Verdict(*map(np.concatenate, zip(*parts, strict=True)))

    def evidence(self, frame: pd.DataFrame, scores: np.ndarray, classify: Classify) -> Iterator[Evidence]:
        """The arguments of `verdict` and of `features`, a bounded number of rows at a time."""
        model = self.features.model
        size = max(_CHUNK_CELLS // len(model.codebook.names), 64)
        for start in range(0, len(frame), size):
            part, own = frame.iloc[start : start + size].reset_index(drop=True), scores[start : start + size]
            rows = model.encoder.frame(part)
            judged = model.judge_all(rows)
            touched = np.zeros(len(part), bool)
            for name, repair in self._repairs(rows, judged).items():
                if len(where := repair.rows.numpy()):
                    part[name], touched[where] = (
                        _put(part[name], model.codebook.specs[name], where, repair.values.numpy()),
                        True,
                    )
            repaired = own.copy()
            if touched.any():
                repaired[touched] = classify(part[touched])
            yield Evidence(rows, judged, own, repaired)


def _put(column: pd.Series, spec: ColumnSpec, rows: np.ndarray, values: np.ndarray) -> pd.Series:
    if values.dtype == object:
        values = np.array([word.decode() for word in values], object)
    return put(column, spec, Edit(rows, values))


def hold_out(fitted: PicketModel, clean: Clean, rng: np.random.Generator) -> tuple[Clean, Clean]:
    """The rows to train the detectors on, and those to calibrate them on, which Picket never learned from."""
    held = rng.permutation(np.flatnonzero(fitted.unseen(clean.frame)))[
        : min(len(clean.frame) // 2, _MOST_CALIBRATION_ROWS)
    ]
    return clean.take(np.setdiff1d(np.arange(len(clean.frame)), held)), clean.take(held)


def fit(
    fitted: PicketModel,
    learned: Clean,
    held: Clean,
    classifier: Classifier,
    false_alarm_rate: float,
    estimator: BaseEstimator | None,
    hardware: Hardware,
    seed: int,
) -> Guard:
    """Train detectors on noise in the `learned` rows, and calibrate them on the `held` rows."""
    classify, classes = classifier.scores, classifier.reader.classes
    if len(held.frame) < _LEAST_ROWS:
        raise InputError(
            f"Calibration needs at least {_LEAST_ROWS} clean rows that Picket was not trained on; "
            f"there are {len(held.frame)}."
        )
    if (right := learned.right.sum()) < _LEAST_ROWS:
        raise InputError(f"The classifier is right on only {right} of {len(learned.frame):,} rows; check the labels.")
    rng, model, kinds = np.random.default_rng(seed), fitted.scorer, fitted.spec.kinds
    repairable = [
        kinds[name] != "timestamp" and cells.flatten(learned.frame[name])[1] is None for name in model.codebook.names
    ]
    margin = np.median(np.diff(np.sort(learned.scores, axis=1)[:, -2:])) if len(classes) > 1 else 1
    guard = Guard(Features(model, np.array(repairable), float(margin) or 1.0), np.full(len(classes), POOLED))
    guard.calibration_rows = len(held.frame)

    progress.report("Making victims")
    wanted = min(_AUGMENTED_PER_CLEAN_ROW * right, _AUGMENTED_CELLS // len(kinds))
    size = int(np.clip(wanted, _LEAST_AUGMENTED_ROWS, _AUGMENTED_ROWS))
    noisy = augment(learned, kinds, classify, size, rng, classifier.frame_type)
    victim = noisy.roles == VICTIM
    guard.victims = int(victim.sum())
    if guard.victims < _LEAST_VICTIMS:
        guard.notes.append(
            f"Noise changed the classifier's prediction only {guard.victims} times, too few to learn from, "
            "so no query will be flagged as a victim."
        )
        return guard

    predicted = noisy.scores.argmax(axis=1)
    guard.detectors = choose_detectors(learned.scores[learned.right].argmax(axis=1), predicted[victim], len(classes))
    if rare := [name for name, number in zip(classes, guard.detectors, strict=True) if number == POOLED]:
        guard.notes.append(f"These classes have too few rows and share the pooled detector: {listed(rare)}.")
    features = np.concatenate([guard.features(*part) for part in guard.evidence(noisy.frame, noisy.scores, classify)])
    training = TrainingSet(features, guard.detectors[predicted], noisy.roles, noisy.weights)
    if estimator is None:
        guard.detector = train_network(training, guard.features.value_count, hardware, seed)
    else:
        guard.detector = ScikitDetectors(estimator, training, seed)

    progress.report("Calibrating the victim detector")
    if held.right.sum() >= _LEAST_ROWS:
        trial = augment(held, kinds, classify, size // 5, rng, classifier.frame_type)
        log_odds = np.concatenate([guard.detect(*part) for part in guard.evidence(trial.frame, trial.scores, classify)])
        guard.scale = calibration.Scale.fit(log_odds, trial.roles, trial.weights)
    guard.threshold = calibration.threshold(guard.examine(held.frame, held.scores, classify).log_odds, false_alarm_rate)
    return guard
