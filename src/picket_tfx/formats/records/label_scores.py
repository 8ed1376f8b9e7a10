"""LabelAuditor's `label_scores`: a tf.Example for every row."""

from collections.abc import Iterable

import pandas as pd
from tensorflow_metadata.proto.v0 import schema_pb2

from picket_tfx.formats.records.examples import Decoder, encode
from picket_tfx.formats.records.shards import read_batches

FEATURES = {
    "row": "BYTES",
    "number": "INT",
    "score": "FLOAT",
    "flagged": "INT",
    "suggested": "BYTES",
    "value": "FLOAT",
    "record": "INT",
}
SCHEMA = schema_pb2.Schema(feature=[{"name": name, "type": kind} for name, kind in FEATURES.items()])


def encode_label_scores(scores: pd.DataFrame) -> list[bytes]:
    return encode({name: scores[name] for name in FEATURES})


def read_label_scores(files: Iterable[str]) -> pd.DataFrame:
    """The FEATURES of every row. `number` is its place in the table, or -1; `value` is NaN where it has none.

    `record` is a hash of the row's record, which tells apart the rows that share a key.
    """
    decoder = Decoder(SCHEMA)
    frames = [decoder(records).frame for path in files for records in read_batches(path)]
    return pd.concat(frames or [decoder([]).frame], ignore_index=True).astype({"flagged": bool, "value": float})
