"""VictimGuard, the estimator that flags queries which corruption has made a classifier get wrong."""

import logging
from collections.abc import Hashable, Mapping, Sequence
from typing import Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.utils.validation import check_is_fitted

from picket_tfx.core.errors import InputError
from picket_tfx.estimators.picket import Picket
from picket_tfx.guard import guard
from picket_tfx.guard.augment import Clean
from picket_tfx.guard.classifier import AnyClassifier, Classifier
from picket_tfx.guard.frame_type import FrameType
from picket_tfx.guard.outputs import REGRESSION
from picket_tfx.model.training import devices
from picket_tfx.table.frames import Rows, plain_frame, require_columns
from picket_tfx.table.labels import is_quantity, read_labels

_LOGGER = logging.getLogger(__name__)
FALSE_ALARM_RATE = 0.01
_MOST_ROWS = 100_000


class VictimGuard(BaseEstimator):
    """Flag victims, the queries that `classifier` would have got right but for corruption, and let harmless noise by.

    Rows are a frame of pandas, polars or Arrow, or one row as a dict. A row's score depends on that row alone.

    Args:
        picket: a fitted Picket.
        classifier: a fitted scikit-learn classifier, a Keras model or a callable that takes a frame of raw rows. It
            may answer with probabilities, logits or classes. It is handed rows of the library, names and types that
            `fit` was given.
        false_alarm_rate: the share of new clean rows that may be flagged.
        detector: "network"; "logistic", the paper's; or a scikit-learn classifier.
        classes: the label of each column of the classifier's scores. By default they are matched to the labels.
        device: where the network trains, as for `Picket`.
        random_state: one seed, one result.

    Attributes:
        threshold_: the score above which a row is flagged.
        classes_: the classifier's classes.
        notes_: what to know about this fit, such as which classes share the pooled detector. They are also logged.
    """

    def __init__(
        self,
        picket: Picket,
        classifier: AnyClassifier,
        *,
        false_alarm_rate: float = FALSE_ALARM_RATE,
        detector: Literal["network", "logistic"] | BaseEstimator = "network",
        classes: Sequence[Hashable] | None = None,
        device: str = "auto",
        random_state: int | None = 0,
    ) -> None:
        self.picket = picket
        self.classifier = classifier
        self.false_alarm_rate = false_alarm_rate
        self.detector = detector
        self.classes = classes
        self.device = device
        self.random_state = random_state

    def fit(self, X: Rows, y: ArrayLike, calibration: tuple[Rows, ArrayLike] | None = None) -> Self:
        """Learn from clean rows and their labels. Rows without a label are left out.

        Args:
            calibration: clean, unfiltered rows and their labels that neither Picket nor the classifier was trained on,
                to set the threshold by. By default those rows of `X` that Picket held out.
        """
        check_false_alarm_rate(self.false_alarm_rate)
        estimator, hardware = self._estimator(), devices.choose(self.device)
        check_is_fitted(self.picket)
        fitted = self.picket.fitted_
        seed = int(np.random.default_rng().integers(1 << 31)) if self.random_state is None else self.random_state
        rng = np.random.default_rng(seed)
        frame, labels = _labelled(X, y, rng)
        if is_quantity(y):
            raise InputError(REGRESSION.format(f"its label takes {labels.nunique():,} values"))
        self._columns = list(frame)
        self.classifier_ = classifier = Classifier.of(self.classifier, frame, labels, self.classes, FrameType.of(X))

        def clean(frame: pd.DataFrame, labels: pd.Series) -> Clean:
            scores = classifier.answers(frame).scores
            rows = Clean(frame, scores, scores.argmax(axis=1) == classifier.reader.positions(labels))
            return rows.take(np.flatnonzero(~np.isnan(scores).any(axis=1)))

        if calibration is None:
            learned, held = guard.hold_out(fitted, clean(frame, labels), rng)
        else:
            learned, held = clean(frame, labels), clean(*_labelled(*calibration, rng))
            held = held.take(np.flatnonzero(fitted.unseen(held.frame)))
        self.classes_ = classifier.reader.classes
        self.guard_ = guard.fit(fitted, learned, held, classifier, self.false_alarm_rate, estimator, hardware, seed)
        self.threshold_, self.notes_ = float(expit(self.guard_.threshold)), self.guard_.notes
        for note in self.notes_:
            _LOGGER.warning("%s", note)
        return self

    def inspect(self, rows: Rows) -> pd.DataFrame:
        """A line for each row, on its index.

        `prediction` is the classifier's; `score` is the chance of being a victim at even odds; `flagged` follows
        `false_alarm_rate`; and a flagged row has a `reason` and the `column` most to blame. A row on which the
        classifier fails has no prediction and a score of 1.
        """
        check_is_fitted(self)
        frame, names = plain_frame(rows), self.guard_.features.model.codebook.names
        # A query leaves out what it has no value for, but a table without the column is a mistake.
        if isinstance(rows, Mapping):
            frame = frame.assign(**{name: np.nan for name in self._columns if name not in frame})
        require_columns(frame, names)
        frame = frame[[name for name in self._columns if name in frame]]
        log_odds = np.full(len(frame), np.inf)
        prediction, reason, column = (np.full(len(frame), "", object) for _ in range(3))
        if len(frame):
            scores, prediction, reason = self.classifier_.answers(frame)
        if len(answered := np.flatnonzero(reason == "")):
            verdict = self.guard_.examine(
                frame.iloc[answered], scores[answered], lambda repaired: self.classifier_.answers(repaired).scores
            )
            log_odds[answered] = verdict.log_odds
            victim = verdict.log_odds > self.guard_.threshold
            blamed = np.array(names, object)[verdict.column[victim]]
            effect = np.where(verdict.changed[victim], guard.CHANGES, guard.SWAYS).astype(object)
            column[answered[victim]] = blamed
            reason[answered[victim]] = blamed + effect
        table = {"prediction": prediction, "score": expit(log_odds), "flagged": log_odds > self.guard_.threshold}
        return pd.DataFrame({**table, "reason": reason, "column": column}, frame.index).infer_objects()

    def _estimator(self) -> BaseEstimator | None:
        if hasattr(self.detector, "predict_proba") or hasattr(self.detector, "decision_function"):
            return self.detector
        if self.detector not in ("network", "logistic"):
            raise InputError(
                f"detector must be 'network', 'logistic' or a scikit-learn classifier; got {self.detector!r}."
            )
        return LogisticRegression(max_iter=300) if self.detector == "logistic" else None


def check_false_alarm_rate(rate: float) -> None:
    if not 0 < rate < 0.5:
        raise InputError(f"false_alarm_rate must be above 0 and below 0.5; got {rate!r}.")


class _Labelled(NamedTuple):
    frame: pd.DataFrame
    labels: pd.Series


def _labelled(rows: Rows, y: ArrayLike, rng: np.random.Generator) -> _Labelled:
    """A bounded sample of the rows that have a label."""
    frame = plain_frame(rows)
    labels = read_labels(y, frame)
    kept = np.sort(rng.permutation(np.flatnonzero(labels.notna()))[:_MOST_ROWS])
    if not len(kept):
        raise InputError("No row has a label.")
    return _Labelled(frame.iloc[kept], labels.iloc[kept].infer_objects())
