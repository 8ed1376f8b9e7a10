import pytest
import tensorflow as tf

from picket_tfx.cli import main
from picket_tfx.core.errors import InputError
from picket_tfx.workflows.fuzz import fuzz

SCHEMA = """
feature {{ name: "fare" type: FLOAT float_domain {{ min: {least} max: 50 }} presence {{ min_fraction: 1 }} shape {{}} }}
feature {{ name: "tipped" type: INT presence {{ min_fraction: 1 }} shape {{}} }}
"""
MODULE = """
import tensorflow as tf
from tfx.utils.io_utils import SchemaReader
from tfx_bsl.public.tfxio import TensorFlowDatasetOptions


def run_fn(args):
    options = TensorFlowDatasetOptions(batch_size=64, label_key=args.custom_config["label"])
    batches = args.data_accessor.tf_dataset_factory(args.train_files, options, SchemaReader().read(args.schema_path))
    model = tf.Module()
    model.weight = tf.Variable(0.1)
    for features, label in batches.take(args.train_steps):
        x = tf.math.log(features["fare"])
        model.weight.assign_sub(0.01 * tf.reduce_mean(x * (model.weight * x - tf.cast(label, tf.float32))))
    serve = tf.function(lambda fare: {"tip": model.weight * fare}, input_signature=[tf.TensorSpec([None], name="fare")])
    tf.saved_model.save(model, args.serving_model_dir, serve)
"""


def schema_file(folder, least):
    (folder / "schema.pbtxt").write_text(SCHEMA.format(least=least))
    return str(folder / "schema.pbtxt")


@pytest.mark.parametrize(("least", "found"), [(0, ["fare = 0"]), (1, [])])
def test_a_logarithm_in_training_breaks_only_while_the_schema_allows_zero(tmp_path, least, found):
    (tmp_path / "trainer.py").write_text(MODULE)
    failures = fuzz(
        schema_file(tmp_path, least),
        module_file=tmp_path / "trainer.py",
        label="tipped",
        custom_config={"label": "tipped"},
    )
    assert [str(failure).split(":")[0] for failure in failures] == found


def parse_and_log(examples):
    return {"tip": tf.math.log(tf.io.parse_example(examples, {"fare": tf.io.FixedLenFeature([], tf.float32)})["fare"])}


@pytest.mark.parametrize(
    ("function", "spec"),
    [
        (parse_and_log, tf.TensorSpec([None], tf.string, "examples")),
        (lambda fare: {"tip": tf.math.log(fare)}, tf.TensorSpec([None, 1], tf.float64, "fare")),
    ],
    ids=["examples", "tensors"],
)
def test_the_command_names_what_broke_a_saved_model(tmp_path, capsys, function, spec):
    model = str(tmp_path / "model")
    tf.saved_model.save(tf.Module(), model, tf.function(function, input_signature=[spec]))
    assert main(["fuzz", schema_file(tmp_path, 0), "--model", model]) == 1
    assert capsys.readouterr().out == "Broken by fare = 0: FloatingPointError: the model's output tip is not finite\n"
    assert main(["fuzz", schema_file(tmp_path, 1), "--model", model]) == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "either a module file or a model"),
        ({"model": "nowhere"}, "no SavedModel at 'nowhere'"),
        ({"module_file": "nowhere.py"}, "cannot load run_fn"),
        ({"model": "nowhere", "label": "typo"}, "no feature 'typo'"),
    ],
)
def test_bad_arguments_are_refused(tmp_path, arguments, cause):
    with pytest.raises(InputError, match=cause):
        fuzz(schema_file(tmp_path, 0), **arguments)


def test_a_file_that_is_no_schema_is_refused():
    with pytest.raises(InputError, match="is not a Schema as a text proto"):
        fuzz(__file__, model="nowhere")
