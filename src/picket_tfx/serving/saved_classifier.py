"""Any Trainer's SavedModel as a black box behind its serving signature."""

import os
from collections.abc import Collection
from typing import override

import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow_metadata.proto.v0 import schema_pb2

from picket_tfx.core.errors import InputError
from picket_tfx.core.text import listed
from picket_tfx.formats.records.schema import SERVING, absent_in
from picket_tfx.guard.classifier import CastsItsInput
from picket_tfx.serving.blocks import Batch
from picket_tfx.serving.layout import Layout
from picket_tfx.serving.model_input import to_examples, with_fixed_sizes
from picket_tfx.table import cells

DEFAULT_SIGNATURE = "serving_default"
_USUAL_OUTPUTS = ("logits", "probabilities", "scores", "logistic", "predictions", "class_ids", "classes")
_PROBE_ROWS = 7  # An unusual size, by which the outputs that have a line for each row are known.


class SavedClassifier(CastsItsInput):
    """A classifier for `VictimGuard` that `export` can carry. Calling it on a frame gives the model's output.

    Args:
        folder: a SavedModel whose signature takes serialized tf.Examples, or a tensor for each feature.
        schema: the features' types, and the limits that the export applies.
        rows: clean rows.
        exclude: features that a query does not have, such as the label.
        signature: the signature to call.
        output: the output that holds the probabilities, logits or classes, if it cannot be told from the others.

    Attributes:
        classes: the class names, if the model gives them in an output called `all_classes` or `classes`.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        schema: schema_pb2.Schema,
        rows: pd.DataFrame,
        *,
        exclude: Collection[str] = (),
        signature: str = DEFAULT_SIGNATURE,
        output: str = "",
    ) -> None:
        if not tf.saved_model.contains_saved_model(folder := os.fspath(folder)):
            raise InputError(f"There is no SavedModel at {folder}.")
        self.loaded = tf.saved_model.load(folder)
        if signature not in self.loaded.signatures:
            raise InputError(f"The model has no signature {signature!r}; it has {listed(self.loaded.signatures)}.")
        self._signature = self.loaded.signatures[signature]
        self.layout = Layout(schema, rows, {*exclude, *absent_in(schema, SERVING)})
        self._graph = tf.function(self.outputs, autograph=False, reduce_retracing=True)
        probe = rows.iloc[np.arange(_PROBE_ROWS) % len(rows)]
        try:
            found = {name: value.numpy() for name, value in self._graph(self.layout.from_frame(probe)).items()}
        except tf.errors.OpError as error:
            raise InputError(f"The model fails on clean rows that have no label: {failure(error)}") from error
        self.shapes = {name: value.shape[1:] for name, value in found.items() if value.shape[:1] == (_PROBE_ROWS,)}
        self.output = _choose_output({name: found[name] for name in self.shapes}, output)
        self.classes = _class_names(found, found[self.output])

    @override
    def __call__(self, frame: pd.DataFrame) -> np.ndarray:
        return self._graph(self.layout.from_frame(frame))[self.output].numpy()

    def outputs(self, batch: Batch) -> dict[str, tf.Tensor]:
        """Every output of the signature."""
        batch = with_fixed_sizes(self.layout, batch)
        specs = self._signature.structured_input_signature[1]
        blocks = {
            name: block.values[place]
            for group, block in zip(self.layout.groups, batch, strict=True)
            for place, name in enumerate(group.names)
        }
        # A signature spells its arguments as identifiers, and keeps the feature's own name in the spec.
        names = {argument: spec.name if spec.name in blocks else argument for argument, spec in specs.items()}
        if [spec.dtype for spec in specs.values()] == [tf.string] and blocks.keys().isdisjoint(names.values()):
            return self._signature(
                **{key: _fitted(to_examples(self.layout, batch)[:, None], specs[key]) for key in specs}
            )
        if unknown := [name for name in names.values() if name not in blocks]:
            raise InputError(f"The model takes {listed(unknown)}, which the Schema has no serving feature for.")
        return self._signature(**{key: _fitted(blocks[names[key]], spec) for key, spec in specs.items()})


def failure(error: tf.errors.OpError) -> str:
    """The one line of an op's error that names the cause."""
    lines = [line.strip() for line in error.message.splitlines()]
    return next(
        (before for before, line in zip(lines[-2::-1], lines[::-1], strict=False) if line.startswith("[[")), lines[-1]
    )


def _fitted(values: tf.Tensor, spec: tf.TensorSpec) -> tf.Tensor:
    """`values` [rows, width] in the type and shape of `spec`."""
    if spec.shape.rank and spec.shape[0] is not None:
        raise InputError(f"The model must take any number of rows, but its input {spec.name} has shape {spec.shape}.")
    shape = [size or 1 for size in spec.shape[1:]] if spec.shape.rank else []
    return tf.reshape(tf.cast(values[:, : int(np.prod(shape))], spec.dtype), [-1, *shape])


def _choose_output(outputs: dict[str, np.ndarray], wanted: str) -> str:
    floats = [name for name, value in outputs.items() if value.dtype.kind == "f"]
    usual = [name for name in _USUAL_OUTPUTS if name in (floats or outputs)]
    choices = [wanted] if wanted else usual[:1] or floats or list(outputs)
    if len(choices) != 1 or choices[0] not in outputs:
        raise InputError(f"Name the output that holds the model's prediction: one of {listed(sorted(outputs))}.")
    return choices[0]


def _class_names(outputs: dict[str, np.ndarray], scores: np.ndarray) -> list[str] | None:
    names = outputs.get("all_classes", outputs.get("classes"))
    if names is None or scores.dtype.kind != "f" or names.shape != (len(scores), max(scores[0].size, 2)):
        return None
    if (names != names[0]).any():
        raise InputError(
            "The model must list its classes in one order for every row, and this one sorts them by score."
        )
    return [cells.as_text(name) for name in names[0]]
