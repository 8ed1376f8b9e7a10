"""An exported guard, run on serialized records of which any may be malformed."""

import itertools
import json
import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow_metadata.proto.v0 import schema_pb2

from picket_tfx.core.errors import InputError
from picket_tfx.formats.records.examples import Decoder
from picket_tfx.serving.description import DESCRIPTION, Description
from picket_tfx.serving.saved_classifier import DEFAULT_SIGNATURE, failure
from picket_tfx.table.batch import Batch, Problem

_UNANSWERED = {"prediction": "", "score": 1.0, "flagged": True, "reason": "", "column": ""}
_CHUNK_CELLS = 32_768
_LEAST_CHUNK_ROWS = 64


class Inspected(NamedTuple):
    """Records as `rows`, and a line of `findings` for each."""

    rows: Batch
    findings: pd.DataFrame


def read_description(folder: str) -> Description:
    """The threshold, the classes and the other facts that `export` saved."""
    if not tf.io.gfile.exists(path := os.path.join(folder, DESCRIPTION)):
        raise InputError(f"{folder} holds no guarded model: it has no {DESCRIPTION}.")
    with tf.io.gfile.GFile(path) as file:
        return json.load(file)


class ServedGuard:
    """The SavedModel in `folder`. `key` is the feature that names each row."""

    def __init__(self, folder: str, key: str = "") -> None:
        self.key, self._types = key, read_description(folder)["types"]
        features = [{"name": name, "type": kind} for name, kind in self._types.items()]
        self._decode = Decoder(schema_pb2.Schema(feature=features), key)
        self._loaded = tf.saved_model.load(folder)

    def inspect(self, records: Sequence[bytes]) -> Inspected:
        """A record that cannot be read is flagged, and has no prediction."""
        rows = self._decode(records)
        problems = self._strays(rows.frame) | rows.problems
        table = {
            name: np.full(len(records), value, type(value) if value else object) for name, value in _UNANSWERED.items()
        }
        for position, problem in problems.items():
            table["reason"][position], table["column"][position] = problem.reason, problem.column
        sound = np.setdiff1d(np.arange(len(records)), list(problems))
        size = max(_CHUNK_CELLS // len(self._types), _LEAST_CHUNK_ROWS)
        serialized = np.array(records, object)
        for positions in itertools.batched(sound, size, strict=False):
            self._answer(serialized, np.array(positions), table)
        return Inspected(rows, pd.DataFrame(table))

    def _answer(self, records: np.ndarray, positions: np.ndarray, table: dict[str, np.ndarray]) -> None:
        try:
            outputs = self._loaded.signatures[DEFAULT_SIGNATURE](examples=tf.constant(records[positions]))
        except tf.errors.InvalidArgumentError as error:
            if len(positions) == 1:
                table["reason"][positions] = f"the model failed ({failure(error)})"
            else:
                for half in np.array_split(positions, 2):
                    self._answer(records, half, table)
            return
        for name, column in table.items():
            values = outputs[name].numpy().ravel()
            column[positions] = [text.decode(errors="replace") for text in values] if values.dtype == object else values

    def _strays(self, frame: pd.DataFrame) -> dict[int, Problem]:
        """The cells that TableExampleGen could not store in their feature, which the model would take for missing."""
        return {
            position: Problem(f"{name} is not of the Schema's type", name, cell)
            for name, kind in self._types.items()
            if kind != schema_pb2.BYTES and frame[name].dtype == object
            for position, cell in enumerate(frame[name])
            if isinstance(cell, str)
        }
