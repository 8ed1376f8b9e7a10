"""Any classifier that takes raw rows, behind one interface."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import keras
import numpy as np
import pandas as pd
import tensorflow as tf
from sklearn.base import BaseEstimator, is_regressor

from picket_tfx.core.errors import InputError
from picket_tfx.guard.outputs import REGRESSION, OutputReader
from picket_tfx.table import cells

NO_NUMBER = "the classifier's output is not a number"
_PROBE_ROWS = 20_000
_CHUNK_ROWS = 8192


@dataclass(frozen=True)
class Classifier:
    """`call` takes a frame of `columns`, and `reader` makes class scores of what it returns."""

    call: Callable[[pd.DataFrame], Any]
    reader: OutputReader

    @classmethod
    def of(cls, model: Any, frame: pd.DataFrame, labels: pd.Series, classes: Sequence[Any] | None) -> "Classifier":
        """Find out how `model` answers, from its answers on these rows."""
        if len(frame) > _PROBE_ROWS:
            probe = np.random.default_rng(0).permutation(len(frame))[:_PROBE_ROWS]
            probe = np.union1d(probe, np.flatnonzero(~labels.duplicated()))
            frame, labels = frame.iloc[probe], labels.iloc[probe]
        if isinstance(model, BaseEstimator) and is_regressor(model):
            raise InputError(REGRESSION.format(f"it is a {type(model).__name__}"))
        if isinstance(model, keras.Model):
            call: Any = partial(_call_keras, model)
        elif hasattr(model, "predict"):
            call = partial(_call_method, model, "predict")
        elif callable(model):
            call = model
        else:
            raise InputError(f"The classifier must have a predict method or be callable; got {type(model).__name__}.")
        output = _run(call, frame)
        for method, form in (("decision_function", "logits"), ("predict_proba", "probabilities")):
            if hasattr(model, method) and hasattr(model, "classes_"):
                scored = cls(partial(_call_method, model, method), OutputReader(form, tuple(model.classes_)))  # type: ignore[arg-type]
                scores = scored.scores(frame)
                # A tuned threshold, or voting between pairs of classes, makes the top score another class.
                if scores.shape[1] == len(model.classes_) and np.all(model.classes_[scores.argmax(axis=1)] == output):
                    return scored
        return cls(call, OutputReader.fit(output, labels, classes))

    def scores(self, frame: pd.DataFrame) -> np.ndarray:
        """[rows, classes]."""
        return self.reader.scores(_run(self.call, frame)).numpy()

    def answers(self, frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's class scores and prediction, and why it has none, or "". One bad row does not fail the rest."""
        try:
            output = _run(self.call, frame)
        except Exception as error:
            if len(frame) > 1:
                halves = self.answers(frame.iloc[: len(frame) // 2]), self.answers(frame.iloc[len(frame) // 2 :])
                scores, predictions, failures = map(np.concatenate, zip(*halves, strict=True))
                return scores, predictions, failures
            cause = f"{type(error).__name__}: {error}".splitlines()[0]
            nothing = np.full((1, len(self.reader.classes)), np.nan, "float32")
            return nothing, np.array([None]), np.array([f"the classifier failed ({cause})"], object)
        scores = self.reader.scores(output).numpy()
        named = np.array(self.reader.classes, object)[scores.argmax(axis=1)]
        predictions = output.ravel().astype(object) if self.reader.form == "classes" else named
        failed = np.isnan(scores).any(axis=1)
        return scores, np.where(failed, np.array(None), predictions), np.where(failed, NO_NUMBER, "").astype(object)


def _run(call: Callable[[pd.DataFrame], Any], frame: pd.DataFrame) -> np.ndarray:
    starts = range(0, len(frame), _CHUNK_ROWS)
    return np.concatenate([np.asarray(call(frame.iloc[start : start + _CHUNK_ROWS])) for start in starts])


def _call_method(model: Any, method: str, frame: pd.DataFrame) -> Any:
    names = getattr(model, "feature_names_in_", None)
    # What is no feature of the classifier's, such as a key, is not shown to it.
    return getattr(model, method)(frame if names is None else frame[[name for name in names if name in frame]])


def _call_keras(model: keras.Model, frame: pd.DataFrame) -> Any:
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
