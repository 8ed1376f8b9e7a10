"""A small classifier for the stock Trainer, which needs nothing but the Schema and the label's name.

    Trainer(run_fn=RUN_FN, examples=..., schema=..., custom_config={"label": "paid", "key": "id"})

`custom_config` may also hold `exclude`, a list of features, and `seed`. The model reads raw Examples.
"""

import itertools
import os

import pandas as pd
from tfx.components.trainer.fn_args_utils import FnArgs
from tfx.dsl.io import fileio
from tfx.utils import io_utils

from picket_tfx.core.errors import InputError
from picket_tfx.formats.records import shards
from picket_tfx.formats.records.carried_spec import Declared, read_spec
from picket_tfx.formats.records.examples import Decoder
from picket_tfx.serving.layout import Layout
from picket_tfx.serving.small_classifier import SmallClassifier

RUN_FN = f"{__name__}.run_fn"
_MOST_CELLS = 5_000_000


def run_fn(fn_args: FnArgs) -> None:
    config = fn_args.custom_config or {}
    if not (config.get("label") and fn_args.schema_path) or fn_args.transform_graph_path:
        raise InputError("The default model needs a schema, raw examples, and the label's name in custom_config.")
    schema, label = io_utils.SchemaReader().read(fn_args.schema_path), config["label"]
    paths = [str(path) for pattern in fn_args.train_files for path in sorted(fileio.glob(pattern))]
    carried = read_spec(os.path.dirname(os.path.dirname(fn_args.train_files[-1])))  # Above the split's own folder.
    known = [feature.name for feature in schema.feature]
    exclude = [name for name in (config.get("key", ""), *config.get("exclude", ())) if name in known]
    declared = Declared(carried, schema, label, exclude=exclude)
    rows = _first_rows(paths, Decoder(schema), _MOST_CELLS // len(schema.feature))
    if not (spec := declared.spec(rows).require_features()).has_classes:
        raise InputError(f"The default model is a classifier, and the label {label!r} is continuous.")
    model = SmallClassifier(rows, rows[label], spec, config.get("seed", 0), fn_args.train_steps)
    model.save(Layout(schema, rows[list(spec.features)]), fn_args.serving_model_dir)


def _first_rows(paths: list[str], decoder: Decoder, most: int) -> pd.DataFrame:
    """An equal number from each file, as ExampleGen has shuffled them."""
    records: list[bytes] = []
    for path in paths:
        records += itertools.islice(itertools.chain.from_iterable(shards.read_batches(path)), 1 + most // len(paths))
    rows = decoder(records)
    if not rows.readable.any():
        raise InputError("The training split has no readable rows.")
    return rows.frame[rows.readable]
