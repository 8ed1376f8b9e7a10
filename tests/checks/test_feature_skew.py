import apache_beam as beam
import tensorflow as tf
from apache_beam.testing.util import assert_that, equal_to

from picket_tfx.checks.feature_skew import FindFeatureSkew


def record(**cells):
    kinds = {int: "int64_list", float: "float_list", bytes: "bytes_list"}
    features = {name: {} if cell is None else {kinds[type(cell)]: {"value": [cell]}} for name, cell in cells.items()}
    return tf.train.Example(
        features={"feature": {k: tf.train.Feature(**v) for k, v in features.items()}}
    ).SerializeToString()


def test_only_real_differences_are_skew():
    training = [record(id=1, whole=3, gap=None, near=0.501, lost=2.5), record(id=2, lost=1), record(id=3, lost=1)]
    serving = [record(id=1.0, whole=3.0, gap=float("nan"), near=0.502), record(id=2, lost=1), record(id=9)]
    with beam.Pipeline(argv=["--runner=FnApiRunner", "--sdk_container_image=unused"]) as pipeline:
        sides = (pipeline | "Training" >> beam.Create(training), pipeline | "Serving" >> beam.Create(serving))
        messages = (
            sides | FindFeatureSkew("id", float_digits=2) | beam.FlatMap(lambda found: [a.message for a in found[0]])
        )
        expected = (
            "lost differs in 1 of the 2 rows found on both sides, "
            "such as id = 1: 2.5 in training, (missing) in serving."
        )
        assert_that(messages, equal_to([expected]))
