"""TrainingFilter's `row_scores`: a tf.Example for every input row."""

from collections.abc import Iterable

import pandas as pd
from tensorflow_metadata.proto.v0 import schema_pb2

from picket_tfx.formats.records.examples import Decoder
from picket_tfx.formats.records.shards import read_batches

PREFIX = "picket_"  # Before each of these names, where they join a row's own features.
_FLAGS = ("flagged", "removed", "repaired")
FEATURES = {
    "row": "BYTES",
    "number": "INT",
    "score": "FLOAT",
    **dict.fromkeys(_FLAGS, "INT"),
    **dict.fromkeys(("reason", "column", "value", "suggestion", "kind"), "BYTES"),
}


def read_row_scores(files: Iterable[str], row: str | None = None, prefix: str = "") -> pd.DataFrame:
    """A findings table, with each row's id in `row` and its place in the table, or -1, in `number`.

    Given a `row`, only that one's findings are held in memory. `prefix` is for records that carry their findings.
    """
    decoder = Decoder(
        schema_pb2.Schema(feature=[{"name": prefix + name, "type": kind} for name, kind in FEATURES.items()])
    )
    batches = (decoder(records).frame for path in files for records in read_batches(path))
    frames = [frame if row is None else frame[frame[f"{prefix}row"] == row] for frame in batches]
    table = pd.concat(frames or [decoder([]).frame], ignore_index=True).rename(
        columns=lambda name: name.removeprefix(prefix)
    )
    return table.assign(**{name: table[name] == 1 for name in _FLAGS})
