import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from sklearn.dummy import DummyClassifier

from picket_tfx import InputError, VictimGuard
from picket_tfx.formats.records.examples import encode
from picket_tfx.serving.export import export
from picket_tfx.serving.served import read_description

ALONE = """
import json, sys
for name in ("picket_tfx", "tfx", "tfx_bsl", "tensorflow_metadata", "sklearn"):
    sys.modules[name] = None
import tensorflow as tf
model = tf.saved_model.load(sys.argv[1])
records = [bytes.fromhex(record) for record in json.load(sys.stdin)]
print(json.dumps(model.signatures["serving_default"](examples=tf.constant(records))["score"].numpy().tolist()))
"""


@pytest.fixture(scope="module")
def model(served):
    return tf.saved_model.load(served.folder)


def ask(model, records):
    outputs = model.signatures["serving_default"](examples=tf.constant(records, tf.string))
    return pd.DataFrame(
        {
            name: list(value.numpy()[:, 0] if value.dtype == tf.string else value.numpy())
            for name, value in outputs.items()
        }
    )


def test_the_export_and_the_estimator_agree_alone_and_in_a_batch(served, model):
    expected, found = served.guard.inspect(served.queries), ask(model, served.records)
    assert 10 < expected["flagged"].sum() < 150
    np.testing.assert_allclose(found["score"], expected["score"], atol=1e-3)
    for name in ("prediction", "reason", "column"):
        assert found[name].str.decode("utf-8").tolist() == expected[name].tolist()
    for row in [0, *np.flatnonzero(expected["flagged"])[:3]]:
        assert ask(model, [served.records[row]])["score"][0] == pytest.approx(expected["score"][row], abs=1e-3)
        alone = served.guard.inspect(served.queries.iloc[row].to_dict())
        assert alone["score"][0] == pytest.approx(expected["score"][row], abs=1e-3)


def test_it_loads_with_tensorflow_alone_after_a_move(served, model):
    records = json.dumps([record.hex() for record in served.records])
    done = subprocess.run([sys.executable, "-c", ALONE, served.folder], input=records, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr
    np.testing.assert_allclose(json.loads(done.stdout), ask(model, served.records)["score"], atol=1e-6)
    suffixes = {path.suffix for path in Path(served.folder).rglob("*") if path.is_file()}
    assert suffixes == {".pb", ".json", ".index", ".data-00000-of-00001"}


def test_raw_tensors_score_as_examples_do(served, model):
    signature, arguments = model.signatures["serving_raw"], read_description(served.folder)["inputs"]
    assert arguments["Tax paid"] == "tax_paid"
    columns = {name: column.tolist() for name, column in served.queries.items()}
    columns["visits"] = [[*np.atleast_1d(visits), np.nan][:2] for visits in columns["visits"]]
    specs = signature.structured_input_signature[1]
    found = signature(**{key: tf.constant(columns[name], specs[key].dtype) for name, key in arguments.items()})
    np.testing.assert_allclose(found["score"], ask(model, served.records)["score"], atol=1e-5)


def test_the_schemas_limits_apply_to_each_row(served, model):
    row = served.clean.iloc[1].to_dict()
    changes = [{}, {"age": 24}, {"education": "Kindergarten"}, {"salary": None}, {"age": [30, 31]}]
    records = [
        encode({name: [value] for name, value in (row | change).items() if value is not None})[0] for change in changes
    ]
    found = ask(model, records)
    assert found["flagged"].tolist() == [False, True, True, True, True]
    assert found["column"].tolist() == [b"", b"age", b"education", b"salary", b"age"]
    assert found["reason"][1] == b"age is outside the Schema's domain: it must be at least 25 and at most 64"
    assert found["reason"][3] == b"salary is missing, and the Schema requires it"
    assert found["score"].tolist()[1:] == [1] * 4


def test_no_rows_and_an_empty_example_are_answered(model):
    assert ask(model, []).empty
    assert ask(model, [b""])["flagged"].tolist() == [True]


def test_withholding_blanks_all_that_gives_a_flagged_prediction_away(served, model, tmp_path):
    export(served.guard, tmp_path, withhold=True)
    found, shown = ask(tf.saved_model.load(str(tmp_path)), served.records), ask(model, served.records)
    flagged = found["flagged"]
    assert (found["prediction"] == shown["prediction"].where(~flagged, b"")).all()
    assert (np.isnan(np.stack(found["model_probabilities"])).all(axis=1) == flagged).all()


def test_a_python_classifier_cannot_be_exported(served, tmp_path):
    with pytest.raises(InputError, match="only a SavedClassifier"):
        export(VictimGuard(served.guard.picket, DummyClassifier()), tmp_path)
