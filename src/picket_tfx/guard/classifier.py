"""Any classifier that takes raw rows, behind one interface."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol, Self

import keras
import numpy as np
import pandas as pd
import tensorflow as tf
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_regressor

from picket_tfx.core.errors import InputError
from picket_tfx.guard.frame_type import FrameType
from picket_tfx.guard.outputs import REGRESSION, Form, OutputReader
from picket_tfx.table import cells
from picket_tfx.table.frames import Rows

NO_NUMBER = "the classifier's output is not a number"
_PROBE_ROWS = 20_000
_CHUNK_ROWS = 8192


class Predictor(Protocol):
    """A classifier in scikit-learn's manner. Its `decision_function` or `predict_proba` is used if it has one."""

    def predict(self, rows: Rows, /) -> ArrayLike: ...


class CastsItsInput(ABC):
    """A classifier that takes plain pandas frames, and casts each column to the type that it needs."""

    @abstractmethod
    def __call__(self, frame: pd.DataFrame) -> np.ndarray: ...


type AnyClassifier = Predictor | keras.Model | Callable[..., ArrayLike]
type _Call = Callable[[pd.DataFrame], ArrayLike]


class Answers(NamedTuple):
    """Each row's class `scores` [rows, classes] and prediction, and why it has none, or ""."""

    scores: np.ndarray
    predictions: np.ndarray
    failures: np.ndarray


@dataclass(frozen=True)
class Classifier:
    """`call` takes a plain frame, and `reader` makes class scores of what it returns.

    Attributes:
        frame_type: the rows that the model is handed; None if it casts plain frames itself.
    """

    call: _Call
    reader: OutputReader
    frame_type: FrameType | None

    @classmethod
    def of(
        cls,
        model: AnyClassifier,
        frame: pd.DataFrame,
        labels: pd.Series,
        classes: Sequence[Hashable] | None,
        frame_type: FrameType,
    ) -> Self:
        """Find out how `model` answers, from its answers on these rows, which the user gave as `frame_type`."""
        if len(frame) > _PROBE_ROWS:
            probe = np.random.default_rng(0).permutation(len(frame))[:_PROBE_ROWS]
            probe = np.union1d(probe, np.flatnonzero(~labels.duplicated()))
            frame, labels = frame.iloc[probe], labels.iloc[probe]
        if isinstance(model, BaseEstimator) and is_regressor(model):
            raise InputError(REGRESSION.format(f"it is a {type(model).__name__}"))
        if isinstance(model, keras.Model | CastsItsInput):
            call: _Call = model if isinstance(model, CastsItsInput) else partial(_call_keras, model)
            return cls(call, OutputReader.fit(_run(call, frame), labels, classes), None)
        predict = getattr(model, "predict", model)
        if not callable(predict):
            raise InputError(f"The classifier must have a predict method or be callable; got {type(model).__name__}.")
        calling = partial(_Method, names=getattr(model, "feature_names_in_", None), frame_type=frame_type)
        output = _run(calling(predict), frame)
        for method, form in (("decision_function", Form.LOGITS), ("predict_proba", Form.PROBABILITIES)):
            if hasattr(model, method) and hasattr(model, "classes_"):
                scored = cls(calling(getattr(model, method)), OutputReader(form, tuple(model.classes_)), frame_type)
                scores = scored.scores(frame)
                # A tuned threshold, or voting between pairs of classes, makes the top score another class.
                if scores.shape[1] == len(model.classes_) and np.all(model.classes_[scores.argmax(axis=1)] == output):
                    return scored
        return cls(calling(predict), OutputReader.fit(output, labels, classes), frame_type)

    def scores(self, frame: pd.DataFrame) -> np.ndarray:
        """[rows, classes]."""
        return self.reader.scores(_run(self.call, frame)).numpy()

    def answers(self, frame: pd.DataFrame) -> Answers:
        """One bad row does not fail the rest."""
        try:
            output = _run(self.call, frame)
        except Exception as error:
            if len(frame) > 1:
                halves = self.answers(frame.iloc[: len(frame) // 2]), self.answers(frame.iloc[len(frame) // 2 :])
                return Answers(*map(np.concatenate, zip(*halves, strict=True)))
            cause = f"{type(error).__name__}: {error}".splitlines()[0]
            nothing = np.full((1, len(self.reader.classes)), np.nan, "float32")
            return Answers(nothing, np.array([None]), np.array([f"the classifier failed ({cause})"], object))
        scores = self.reader.scores(output).numpy()
        named = np.array(self.reader.classes, object)[scores.argmax(axis=1)]
        predictions = output.ravel().astype(object) if self.reader.form == Form.CLASSES else named
        failed = np.isnan(scores).any(axis=1)
        failures = np.where(failed, NO_NUMBER, "").astype(object)
        return Answers(scores, np.where(failed, np.array(None), predictions), failures)


def _run(call: _Call, frame: pd.DataFrame) -> np.ndarray:
    starts = range(0, len(frame), _CHUNK_ROWS)
    return np.concatenate([np.asarray(call(frame.iloc[start : start + _CHUNK_ROWS])) for start in starts])


@dataclass(frozen=True)
class _Method:
    """Calls a user's `function` on rows of their own type. It sees only its features, if it `names` them."""

    function: Callable[..., ArrayLike]
    names: Sequence[str] | None
    frame_type: FrameType

    def __call__(self, frame: pd.DataFrame) -> ArrayLike:
        if self.names is not None:
            frame = frame[[name for name in self.names if name in frame]]
        return self.function(self.frame_type.restore(frame))


def _call_keras(model: keras.Model, frame: pd.DataFrame) -> ArrayLike:
    """A model whose inputs are named after columns gets each; any other gets the frame as one matrix."""
    inputs = getattr(model, "input", None)
    named = (
        inputs
        if isinstance(inputs, dict)
        else {each.name: each for each in keras.tree.flatten(inputs) if each is not None}
    )
    if not (named and set(named) <= set(frame)):
        return model.predict_on_batch(frame.to_numpy("float32"))
    fed = {}
    for name, spec in named.items():
        values = frame[name].map(cells.as_text).tolist() if spec.dtype == "string" else frame[name].to_numpy(float)
        fed[name] = tf.reshape(tf.cast(values, spec.dtype), [-1, *spec.shape[1:]])
    return model.predict_on_batch(
        fed if isinstance(inputs, dict) else keras.tree.pack_sequence_as(inputs, list(fed.values()))
    )
