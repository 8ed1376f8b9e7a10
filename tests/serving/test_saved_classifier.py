import numpy as np
import pytest
import tensorflow as tf

from picket_tfx import InputError
from picket_tfx.serving.saved_classifier import SavedClassifier


def save(folder, function, **specs):
    tf.saved_model.save(tf.Module(), str(folder), tf.function(function, autograph=False).get_concrete_function(**specs))
    return folder


def strict(names, outputs):
    def serve(examples):
        return outputs(tf.io.parse_example(examples, {name: tf.io.FixedLenFeature([], tf.float32) for name in names}))

    return serve


def test_a_signature_may_take_a_tensor_for_each_feature(served, tmp_path):
    specs = {"salary": tf.TensorSpec([None, 1], tf.float64, "salary"), "city": tf.TensorSpec([None], tf.string, "city")}
    save(tmp_path, lambda salary, city: {"answer": (salary[:, 0] > 60000) & (city != "Tampa")}, **specs)
    rows = served.rows
    found = SavedClassifier(tmp_path, served.schema, rows)(rows)
    assert found.tolist() == ((rows["salary"] > 60000) & (rows["city"] != "Tampa")).tolist()


def test_a_gap_in_a_required_feature_does_not_fail_a_strict_parser(served, tmp_path):
    save(
        tmp_path,
        strict(["salary"], lambda row: {"a": row["salary"], "b": -row["salary"]}),
        examples=tf.TensorSpec([None], tf.string),
    )
    with pytest.raises(InputError, match="one of a, b"):
        SavedClassifier(tmp_path, served.schema, served.rows)
    classifier = SavedClassifier(tmp_path, served.schema, served.rows, output="b")
    assert classifier(served.rows.head(2).assign(salary=[5, np.nan])).tolist() == [-5, 0]


def test_a_model_that_needs_the_label_is_refused_by_name(served, tmp_path):
    save(tmp_path, strict(["paid"], lambda row: row["paid"]), examples=tf.TensorSpec([None], tf.string))
    with pytest.raises(InputError, match=r"fails on clean rows.*paid"):
        SavedClassifier(tmp_path, served.schema, served.rows)
    with pytest.raises(InputError, match="no signature 'predict'"):
        SavedClassifier(tmp_path, served.schema, served.rows, signature="predict")
