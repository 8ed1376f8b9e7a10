"""The pipeline's default model: a small network on Picket's encoding of raw rows, as a SavedModel."""

import keras
import numpy as np
import pandas as pd
import tensorflow as tf

from picket_tfx.guard.features import CellValues
from picket_tfx.guard.outputs import ordered, words
from picket_tfx.model.encoding.codebook import Codebook
from picket_tfx.model.encoding.encoder import Encoded, Encoder
from picket_tfx.serving.layout import Layout
from picket_tfx.table import cells
from picket_tfx.table.labels import check_classes
from picket_tfx.table.spec import TableSpec

_MOST_WORDS = 1000
_BATCH_ROWS = 128
_EPOCHS, _LEAST_STEPS, _MOST_STEPS = 10, 300, 3000


class SmallClassifier:
    """Trains one hidden layer on `rows`. Gaps, unseen words and wild numbers all give finite answers."""

    def __init__(self, rows: pd.DataFrame, labels: pd.Series, spec: TableSpec, seed: int, steps: int | None) -> None:
        check_classes(labels.astype("category"))
        labelled = ~cells.is_missing(labels)
        rows, labels = rows[labelled], labels[labelled]
        self.classes = words(ordered(labels.unique())).tolist()
        self.encoder = Encoder(Codebook.fit(rows, spec, seed))
        self.values = CellValues(self.encoder.codebook, _MOST_WORDS)
        steps = steps or int(np.clip(_EPOCHS * len(rows) // _BATCH_ROWS, _LEAST_STEPS, _MOST_STEPS))
        first, second = (keras.initializers.GlorotUniform(seed + offset) for offset in range(2))
        self.network = keras.Sequential(
            [
                keras.Input([len(self.values.columns)]),
                keras.layers.Dense(64, "relu", kernel_initializer=first),
                keras.layers.Dense(len(self.classes), kernel_initializer=second),
            ]
        )
        optimizer = keras.optimizers.AdamW(keras.optimizers.schedules.CosineDecay(0.01, steps), weight_decay=0.1)
        self.network.compile(optimizer, keras.losses.SparseCategoricalCrossentropy(from_logits=True))
        examples = tuple(self.encoder.frame(rows)), pd.Index(self.classes).get_indexer(words(labels))
        batches = tf.data.Dataset.from_tensor_slices(examples).shuffle(len(rows), seed).repeat().batch(_BATCH_ROWS)
        batches = batches.map(
            tf.autograph.experimental.do_not_convert(lambda rows, y: (self.values(Encoded(*rows)), y))
        )
        self.network.fit(batches, steps_per_epoch=steps, verbose=0)

    def save(self, layout: Layout, folder: str) -> None:
        """The signature takes serialized tf.Examples, and its outputs have the names that Evaluator looks for."""
        book = self.encoder.codebook

        @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "examples")], autograph=False)
        def serve(examples: tf.Tensor) -> dict[str, tf.Tensor]:
            rows = self.encoder(layout.columns(layout.from_examples(examples), book.names[: book.numeric]))
            logits = self.network(self.values(rows))
            probabilities = tf.nn.softmax(logits)
            outputs = {
                "logits": logits,
                "probabilities": probabilities,
                "all_classes": tf.broadcast_to(self.classes, tf.shape(logits)),
            }
            return outputs | ({"logistic": probabilities[:, 1:]} if len(self.classes) == 2 else {})

        root = tf.Module()
        root.parts = [self.encoder, *(weight.value for weight in self.network.weights)]
        tf.saved_model.save(root, folder, serve)
