"""One guarded SavedModel that the serving tests share."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import tensorflow_data_validation as tfdv
from tensorflow_metadata.proto.v0 import schema_pb2

from picket_tfx import Picket, VictimGuard
from picket_tfx.formats.records.examples import Decoder, encode
from picket_tfx.guard.corruption import corrupt
from picket_tfx.serving.export import export
from picket_tfx.serving.layout import Layout
from picket_tfx.serving.saved_classifier import SavedClassifier
from picket_tfx.serving.small_classifier import SmallClassifier
from tests.tables import people, well_paid


def table(rows, seed):
    """With a name that is no identifier, an integer with gaps, and a list."""
    frame = people(rows, seed).rename(columns={"tax": "Tax paid"})
    frame["years"] = pd.array(frame["years"].mask(np.arange(rows) % 10 == 0), "Int64")
    return frame.assign(visits=[[age % 3, 1][: 1 + age % 2] for age in frame["age"]])


def schema_of(frame):
    schema = schema_pb2.Schema()
    for name in frame:
        kind = {"salary": "FLOAT", "Tax paid": "FLOAT", "age": "INT", "years": "INT", "visits": "INT"}.get(
            name, "BYTES"
        )
        feature = schema.feature.add(name=name, type=kind, presence={"min_fraction": 1})
        if name not in ("years", "visits"):
            feature.shape.dim.add(size=1)
    tfdv.set_domain(schema, "age", schema_pb2.IntDomain(min=25, max=64))
    tfdv.set_domain(schema, "education", schema_pb2.StringDomain(value=frame["education"].unique()))
    return schema


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    folder, schema = tmp_path_factory.mktemp("served"), schema_of(table(100, 0))
    decode = Decoder(schema)
    rows = decode(encode(table(1500, 0))).frame
    labels = well_paid(rows).map({0: "low", 1: "high"})
    picket = Picket(steps=200).fit(rows)
    SmallClassifier(rows, labels, picket.fitted_.spec, 0, 200).save(Layout(schema, rows), str(folder / "model"))
    classifier = SavedClassifier(folder / "model", schema, rows)
    guard = VictimGuard(picket, classifier, classes=classifier.classes).fit(rows, labels)
    export(guard, folder / "first")
    (folder / "first").rename(folder / "moved")

    clean = table(300, 1)
    dirty = corrupt(clean, {"salary": "numeric", "Tax paid": "numeric", "city": "categorical"}, "random", 0.5, 0)[0]
    records = encode(dirty)
    return SimpleNamespace(
        folder=str(folder / "moved"),
        guard=guard,
        schema=schema,
        rows=rows,
        labels=labels,
        clean=clean,
        records=records,
        queries=decode(records).frame,
    )
