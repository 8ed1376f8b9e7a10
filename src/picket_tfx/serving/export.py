"""A classifier, Picket and the victim detectors as one SavedModel, which needs TensorFlow alone."""

import keyword
import os
import re
from collections.abc import Callable, Collection, Iterable

import numpy as np
import tensorflow as tf

from picket_tfx.core.errors import InputError
from picket_tfx.core.text import listed
from picket_tfx.estimators.victim_guard import VictimGuard
from picket_tfx.guard.classifier import NO_NUMBER
from picket_tfx.guard.detector import DetectorNet
from picket_tfx.guard.guard import CHANGES, SWAYS
from picket_tfx.guard.outputs import Form, words
from picket_tfx.guard.scikit_detectors import ScikitDetectors
from picket_tfx.model.encoding import raw
from picket_tfx.serving.blocks import Batch
from picket_tfx.serving.description import Description, write_description
from picket_tfx.serving.limits import Limits
from picket_tfx.serving.saved_classifier import DEFAULT_SIGNATURE, SavedClassifier

RAW_SIGNATURE = "serving_raw"


def export(
    guard: VictimGuard, folder: str | os.PathLike[str], *, withhold: bool = False, exempt: Collection[str] = ()
) -> Description:
    """Write a fitted guard whose classifier is a `SavedClassifier`, and return the description saved with it.

    The signature `serving_default` takes serialized tf.Examples as `examples`, and `serving_raw` takes a tensor for
    each feature. Both give `prediction`, `score`, `flagged`, `column` and `reason` for each row, and each of the
    classifier's own outputs with `model_` before its name.

    Args:
        withhold: blank the prediction and the classifier's outputs in flagged rows.
        exempt: features that the Schema's limits are not applied to, such as the key.
    """
    if not isinstance(guard.classifier, SavedClassifier) or isinstance(guard.guard_.detector, ScikitDetectors):
        raise InputError("A SavedModel can carry only a SavedClassifier, guarded by the default detector.")
    layout = guard.classifier.layout
    if absent := [name for name in guard.picket.columns_ if name not in layout.names]:
        raise InputError(f"Picket reads {listed(absent)}, which queries lack; train it with that excluded.")
    served = _Served(guard, guard.classifier, Limits(layout, exempt), withhold)
    arguments = dict(zip(layout.names, _identifiers(layout.names), strict=True))
    specs = {
        arguments[name]: tf.TensorSpec(spec.shape, spec.dtype, arguments[name])
        for name, spec in layout.tensor_specs().items()
    }

    # One function behind both signatures, so that its graph is traced and stored once.
    answer = tf.function(served.answer, input_signature=[layout.batch_spec()], autograph=False)

    def from_examples(examples: tf.Tensor) -> dict[str, tf.Tensor]:
        return answer(layout.from_examples(examples))

    def from_tensors(**tensors: tf.Tensor) -> dict[str, tf.Tensor]:
        return answer(layout.from_tensors({name: tensors[argument] for name, argument in arguments.items()}))

    root = tf.Module()
    root.parts = served.parts()
    signatures = {
        DEFAULT_SIGNATURE: _traced(from_examples, examples=tf.TensorSpec([None], tf.string, "examples")),
        RAW_SIGNATURE: _traced(from_tensors, **specs),
    }
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(root, folder := os.fspath(folder), signatures, options)
    description: Description = {
        "threshold": guard.threshold_,
        "false_alarm_rate": guard.false_alarm_rate,
        "calibration_rows": guard.guard_.calibration_rows,
        "victims": guard.guard_.victims,
        "withhold": withhold,
        "classes": words(guard.classes_).tolist(),
        "notes": guard.notes_,
        "inputs": arguments,
        "types": {feature.name: feature.type for feature in layout.schema.feature},
    }
    write_description(description, folder)
    return description


class _Served:
    """The graph behind both signatures."""

    def __init__(self, guard: VictimGuard, classifier: SavedClassifier, limits: Limits, withhold: bool) -> None:
        self.guard, self.limits, self.withhold = guard.guard_, limits, withhold
        self.classifier = classifier
        self.reader, self.model = guard.classifier_.reader, guard.guard_.features.model
        self.classes = words(self.reader.classes).tolist()

    def parts(self) -> list[object]:
        """Everything with a variable, a table or an asset."""
        network = self.guard.detector
        detector = [weight.value for weight in network.weights] if isinstance(network, DetectorNet) else []
        return [self.classifier.loaded, self.limits, self.model.encoder, *self.model.variables, *detector]

    def answer(self, batch: Batch) -> dict[str, tf.Tensor]:
        layout, book, features = self.classifier.layout, self.model.codebook, self.guard.features
        outputs = self._outputs(batch)
        scores = self.reader.scores(outputs[self.classifier.output])
        rows = self.model.encoder(layout.columns(batch, book.names[: book.numeric]))
        judged = self.model.judge(rows)
        blamed = features.blamed(rows, judged)

        def ask_again() -> tf.Tensor:
            repaired = layout.replace(batch, features.repairs(rows, blamed))
            return self.reader.scores(self._outputs(repaired)[self.classifier.output])

        verdict = self.guard.verdict(rows, judged, scores, tf.cond(tf.reduce_any(blamed), ask_again, lambda: scores))
        victim = verdict.log_odds > self.guard.threshold
        column = tf.where(victim, tf.gather(book.names, verdict.column), "")
        reason = tf.where(victim, column + tf.where(verdict.changed, CHANGES, SWAYS), "")

        failed = tf.reduce_any(tf.math.is_nan(scores), axis=1)
        outside, limit = self.limits(batch)
        broken = tf.not_equal(limit, "")
        flagged = victim | failed | broken
        if self.reader.form == Form.CLASSES:
            prediction = raw.words(tf.reshape(outputs[self.classifier.output], [-1]))
        else:
            prediction = tf.gather(self.classes, tf.argmax(scores, axis=1))
        shown = {"prediction": tf.where(failed, "", prediction)} | {f"model_{key}": outputs[key] for key in outputs}
        answers = {
            **{name: _blanked(value, flagged) if self.withhold else value for name, value in shown.items()},
            "score": tf.where(failed | broken, 1.0, tf.sigmoid(verdict.log_odds)),
            "flagged": flagged,
            "column": tf.where(broken, outside, tf.where(failed, "", column)),
            "reason": tf.where(broken, limit, tf.where(failed, NO_NUMBER, reason)),
        }
        # BulkInferrer fails on text of shape [rows].
        return {
            name: value[:, None] if value.dtype == tf.string and value.shape.rank == 1 else value
            for name, value in answers.items()
        }

    def _outputs(self, batch: Batch) -> dict[str, tf.Tensor]:
        """Those that have a line for each row. A black box need not declare its shapes."""
        outputs = self.classifier.outputs(batch)
        for name, shape in self.classifier.shapes.items():
            outputs[name].set_shape([None, *(shape if name == self.classifier.output else [None] * len(shape))])
        return {name: outputs[name] for name in self.classifier.shapes}


def _traced(
    function: Callable[..., dict[str, tf.Tensor]], **specs: tf.TensorSpec
) -> tf.types.experimental.ConcreteFunction:
    return tf.function(function, autograph=False).get_concrete_function(**specs)


def _blanked(values: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    blank = tf.cast(_blank(values.dtype), values.dtype)
    return tf.where(tf.reshape(rows, [-1] + [1] * (values.shape.rank - 1)), blank, values)


def _blank(dtype: tf.DType) -> str | float:
    """The value of this type that is least like an answer."""
    if dtype == tf.string:
        return ""
    if dtype.is_floating:
        return np.nan
    return -1 if dtype.is_integer and not dtype.is_unsigned else False


def _identifiers(names: Iterable[str]) -> list[str]:
    """Distinct names that a signature accepts for its arguments."""
    taken: list[str] = []
    for name in names:
        plain = re.sub(r"^(?![a-z])", "x_", re.sub(r"[^a-z0-9]", "_", name.lower()))
        while plain in taken or plain == "self" or keyword.iskeyword(plain):
            plain += "_"
        taken.append(plain)
    return taken
