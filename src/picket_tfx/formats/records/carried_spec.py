"""The TableSpec that travels with an Examples artifact, and what a component's Schema and config add to it."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd
import tensorflow as tf
from tensorflow_metadata.proto.v0 import schema_pb2

from picket_tfx.formats.records.schema import arrow_types, check_features, column_kinds, unread_features
from picket_tfx.table.spec import TableSpec

# The sample that describes Examples which carry no spec, whatever the size of the sample that is learned from.
ROWS_TO_DESCRIBE = 40_000
_FILE = "table_spec.json"


def write_spec(spec: TableSpec, folder: str) -> None:
    tf.io.write_file(os.path.join(folder, _FILE), json.dumps(spec.to_json(), indent=1))


def read_spec(folder: str) -> TableSpec | None:
    """None for the Examples of a stock ExampleGen."""
    if not tf.io.gfile.exists(path := os.path.join(folder, _FILE)):
        return None
    return TableSpec.from_json(json.loads(tf.io.read_file(path).numpy()))


@dataclass(frozen=True)
class Declared:
    """All that is said of some Examples' columns before their rows are read. Later fields win over earlier ones."""

    carried: TableSpec | None
    schema: schema_pb2.Schema
    label: str = ""
    key: str = ""
    exclude: Sequence[str] = ()
    kinds: Mapping[str, str] = field(default_factory=dict)
    regression: bool = False

    def __post_init__(self) -> None:
        check_features(self.schema, "label", self.label)
        check_features(self.schema, "key", self.key)
        check_features(self.schema, "feature", *self.exclude, *self.kinds)

    def spec(self, rows: pd.DataFrame) -> TableSpec:
        """`rows` describe the columns that the carried spec does not."""
        typed = arrow_types(self.schema)
        spec = TableSpec.infer(rows, self.carried).with_roles(unread_features(self.schema))
        kinds = {name: kind for name, kind in {**column_kinds(self.schema), **self.kinds}.items() if name in typed}
        return spec.assign(
            label=self.label, key=self.key, exclude=self.exclude, kinds=kinds, regression=self.regression
        )
